"""stalling_fuse.py FOLDER FILE UID: mounts FOLDER as that user would, with FILE as its one file.

It answers only that user, so anyone else who touches it waits for ever.
"""
import ctypes
import errno
import os
import struct
import sys

folder, user = sys.argv[1], int(sys.argv[3])
with open(sys.argv[2], "rb") as source:
    contents = source.read()
device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id={user},group_id={user},allow_other"
if ctypes.CDLL(None).mount(b"stalling", folder.encode(), b"fuse", 0, options.encode()):
    sys.exit("cannot mount")
LOOKUP, FORGET, GETATTR, OPEN, READ = 1, 2, 3, 14, 15
RELEASE, INIT, INTERRUPT, BATCH_FORGET = 18, 26, 36, 42


def attributes(node: int) -> bytes:
    mode = 0o40755 if node == 1 else 0o100755
    return struct.pack("6Q10I", node, len(contents), *[0] * 7, mode, 1, user, user, 0, 0, 0)


while True:
    request = os.read(device, 1 << 20)
    _, operation, unique, node, asker = struct.unpack_from("IIQQI", request)
    if operation in (FORGET, INTERRUPT, BATCH_FORGET):
        continue
    if asker != user and operation not in (INIT, RELEASE):
        print("stalled", operation, flush=True)
        continue
    body = {
        INIT: struct.pack("4I2HI", 7, 22, 0, 0, 0, 0, 4096),
        LOOKUP: struct.pack("4Q2I", 2, 0, 0, 0, 0, 0) + attributes(2),
        GETATTR: bytes(16) + attributes(node),
        OPEN: bytes(16),
        RELEASE: b"",
    }.get(operation)
    if operation == READ:
        offset, size = struct.unpack_from("QI", request, 48)
        body = contents[offset:][:size]
    error = -errno.ENOSYS if body is None else 0
    os.write(device, struct.pack("IiQ", 16 + len(body or b""), error, unique) + (body or b""))
