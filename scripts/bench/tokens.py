"""The size measure: C-family tokens, without comments and line markers."""

import re

_IGNORED = r"//[^\n]*|/\*.*?\*/|^[ \t]*\#[ \t]*(?:\d|line\b)[^\n]*"
_COUNTED = (
    r'"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'|[A-Za-z_$]\w*|\.?\d(?:[eEpP][+-]|[\w.\'])*'
    r"|::|->|\.\.\.|<<|>>|[-+*/%&|^!=<>]=|&&|\|\||\+\+|--|\S"
)
_SCAN = re.compile(f"{_IGNORED}|({_COUNTED})", re.S | re.M)


def count(text: bytes) -> int:
    return sum(1 for token in _SCAN.findall(text.decode(errors="replace")) if token)
