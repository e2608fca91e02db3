"""Serves the current folder on a free loopback port, which it writes to ./port.

Requests are logged to standard error.  Those under /silent get no answer.
"""

import http.server
import os
import threading


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/silent/"):
            self.log_request()
            threading.Event().wait()
        super().do_GET()


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
with open("port.new", "w") as out:
    print(server.server_port, file=out)
os.rename("port.new", "port")
server.serve_forever()
