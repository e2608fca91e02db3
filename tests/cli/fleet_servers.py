#!/usr/bin/python3
"""Servers on loopback for the tests of sonde push.  The port is written to ./stand-in.port.

pyroscope [CERTIFICATE KEY]: a stand-in that enforces Pyroscope's documented default limits.
    It appends what it takes to ./ingested as "LABELS TYPES root;...;leaf COUNT WEIGHT", and each
    status to ./statuses.  Each line of ./script is the status of one request, 200 for the usual.
    With ./expect, requests must have the headers that it lists.  Like the server, it silently
    drops a profile that has the labels and the millisecond of an earlier one.
relay FOLDER: passes requests on to the ClickHouse whose port is in FOLDER/port.  While ./lose
    names a table, an insert into it arrives, but is never answered; ./lost then exists.
"""
import gzip
import http.client
import http.server
import re
import ssl
import sys
import time
import urllib.parse
from pathlib import Path


class Refusal(Exception):
    pass


def require(condition, status, why):
    if not condition:
        raise Refusal(status, why)


def varints(data, at=0):
    value = shift = 0
    for at in range(at, len(data)):
        value |= (data[at] & 127) << shift
        shift += 7
        if data[at] < 128:
            yield value, at + 1
            value = shift = 0


def fields(data):
    found, at = {}, 0
    while at < len(data):
        tag, at = next(varints(data, at))
        value, at = next(varints(data, at))
        if tag & 7 == 2:
            value, at = data[at : at + value], at + value
        found.setdefault(tag >> 3, []).append(value)
    return found


def labels_of(name):
    parts = re.fullmatch(r"([A-Za-z0-9_./-]+)\{([^}]*)\}", name)
    require(parts, 400, "invalid name")
    pairs = [("service_name", parts[1])] + [pair.split("=", 1) for pair in parts[2].split(",")]
    require(all(len(pair) == 2 for pair in pairs), 400, "a label has no value")
    require(len(dict(pairs)) == len(pairs) <= 25, 400, "duplicate or too many labels")
    for key, value in pairs:
        require(re.fullmatch(r"[A-Za-z_]\w{0,1023}", key), 400, "invalid label name")
        require(0 < len(value.encode()) <= 2048, 400, "invalid label value")
    return ",".join(f"{key}={value}" for key, value in pairs)


def lines_of(body):
    require(len(body) <= 4 << 20, 400, "the profile is too large")
    require(len(body) <= 2_000_000, 429, "above the burst")
    top = fields(body)
    strings = [text.decode() for text in top[6]]
    require(strings[0] == "", 422, "string 0 is not empty")
    require(-3600 <= top[9][0] / 1e9 - time.time() <= 600, 400, "outside the ingestion window")
    require(len(top[2]) <= 16000, 400, "too many samples")
    types = [f"{strings[t[1][0]]}/{strings[t[2][0]]}" for t in map(fields, top[1])]
    require("-" not in "".join(types), 400, "invalid sample type")
    functions = {f[1][0]: strings[f[2][0]][-65535:] for f in map(fields, top[5])}
    places = {p[1][0]: functions[fields(p[4][0])[1][0]] for p in map(fields, top[4])}
    for sample in map(fields, top[2]):
        values = [value for value, _ in varints(sample[2][0])]
        require(len(values) == len(types), 400, "a value is missing")
        stack = [places[place] for place, _ in varints(sample[1][0])][::-1][:1000]
        yield f"{','.join(types)} {';'.join(stack)} {values[0]} {values[1]}"


def lines_in(name):
    return Path(name).read_text().splitlines() if Path(name).exists() else []


class Handler(http.server.BaseHTTPRequestHandler):
    moments = set()

    def log_message(self, *arguments):
        pass

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def ingest(self, body):
        url = urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(url.query))
        require(url.path == "/ingest" and query.get("format") == "pprof", 404, "no such path")
        for name, value in (line.split(": ") for line in lines_in("expect")):
            require(self.headers[name] == value, 401, f"wrong {name}")
        if script := lines_in("script"):
            Path("script").write_text("".join(line + "\n" for line in script[1:]))
            require(script[0] == "200", int(script[0]), "as scripted")
        labels = labels_of(query["name"])
        body = gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body
        try:
            lines = [f"{labels} {line}\n" for line in lines_of(body)]
        except (KeyError, IndexError, ValueError) as error:
            raise Refusal(422, repr(error))
        moment = (self.headers["X-Scope-OrgID"], labels, fields(body)[9][0] // 1_000_000)
        if moment in self.moments:
            return
        self.moments.add(moment)
        with open("ingested", "a", encoding="utf-8") as out:
            out.writelines(lines)

    def pyroscope(self, body):
        status, why = 200, ""
        try:
            self.ingest(body)
        except Refusal as refusal:
            status, why = refusal.args
        with open("statuses", "a") as out:
            print(status, file=out)
        self.answer(status, f'{{"code":"{status}","message":"{why}"}}'.encode() if why else b"")

    def relay(self, body):
        server = http.client.HTTPConnection("127.0.0.1", int(Path(sys.argv[2], "port").read_text()))
        doomed = any(f"INTO {t} " in urllib.parse.unquote(self.path) for t in lines_in("lose"))
        server.request("POST", self.path, body, dict(self.headers))
        reply = server.getresponse()
        if doomed:
            Path("lost").touch()
        else:
            self.answer(reply.status, reply.read())

    def do_POST(self):
        try:
            getattr(self, sys.argv[1])(self.rfile.read(int(self.headers["Content-Length"])))
        except (OSError, http.client.HTTPException):
            pass  # the client sees the connection close, as it would without the relay


listener = http.server.HTTPServer(("127.0.0.1", 0), Handler)
if sys.argv[1] == "pyroscope" and sys.argv[2:]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*sys.argv[2:])
    listener.socket = context.wrap_socket(listener.socket, server_side=True)
Path("stand-in.port").write_text(str(listener.server_port))
listener.serve_forever()
