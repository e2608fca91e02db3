libsonde_a_SOURCES += \
	report/fleet/clickhouse.c report/fleet/clickhouse.h \
	report/fleet/clickhouse_sink.c \
	report/fleet/dictionary.c report/fleet/dictionary.h \
	report/fleet/feed.c report/fleet/feed.h \
	report/fleet/filter.c report/fleet/filter.h \
	report/fleet/fleet_source.c report/fleet/fleet_source.h \
	report/fleet/http.c report/fleet/http.h \
	report/fleet/push.c report/fleet/push.h \
	report/fleet/pyroscope_profile.c report/fleet/pyroscope_profile.h \
	report/fleet/pyroscope_sink.c \
	report/fleet/row_binary.h \
	report/fleet/server.c report/fleet/server.h \
	report/fleet/sink.h
