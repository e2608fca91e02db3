#!/usr/bin/env bats
# Programs as Debian packages them: stripped, optimised and without frame pointers.

load helpers

# stacks_are_whole WORKLOAD SCALE
stacks_are_whole() {
	"$BATS_TEST_DIRNAME/../bench/workload" "$1" "$2" sonde record
	sonde export --format=folded >folded
	assert_share 0 1 ';\[cut: '
}

@test "g++" {
	stacks_are_whole g++ 1
	assert_share 90 100 '^cc1plus;_start;[^;]+;[^;]+;main;toplev::main\('
}

@test "python3" {
	stacks_are_whole python3 25
	assert_share 90 100 '^python3;_start;.*;Py_RunMain;'
}

@test "node" {
	need node nodejs
	stacks_are_whole node 25
	assert_share 60 100 '^node;_start;.*;node::Start\('
}

@test "sqlite3" {
	stacks_are_whole sqlite3 40
	assert_share 90 100 ';sqlite3_step;'
}

@test "PostgreSQL under pgbench" {
	need pgbench postgresql-15
	stacks_are_whole pgbench 50
	assert_share 40 100 '^postgres;_start;.*;PostmasterMain;.*;PostgresMain;'
}
