"""Requests to the program's own server, one after another.

{"bound": ["waiting"], "names": "fetch_price", "gain": true}
"""
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests


class Prices(BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.15)
        self.send_response(204)
        self.end_headers()


ThreadingHTTPServer.request_queue_size = 32
server = ThreadingHTTPServer(("127.0.0.1", 0), Prices)
threading.Thread(target=server.serve_forever, daemon=True).start()
session = requests.Session()
session.trust_env = False


def fetch_price(item):
    return session.get(f"http://127.0.0.1:{server.server_port}/{item}").status_code


list((ThreadPoolExecutor(20).map if os.environ.get("CURED") else map)(fetch_price, range(20)))
