"""Reading the visual report without a browser. Its data is compressed."""

import re
import zlib
from base64 import b64decode


def blocks_of(page):
    found = re.findall(r'<script type="text/plain" id="(.+?)">(.*?)<', page)
    return {name: zlib.decompress(b64decode(block)).decode() for name, block in found}
