#!/usr/bin/env python3
"""Doxygen's input filter. It prints a header with each comment repeated for the overloads and forms that follow it.

So `add` has one comment for its two overloads, `add_into` and `prepare_add`. Copying, moving and destroying need none.
Lines keep their numbers.
"""

import re
import sys
from pathlib import Path

FUNCTION = re.compile(r"(operator\s*(?:\(\)|[^\s(]+)[^(]*|~?\w+)\(")
PREFIX = re.compile(r"template <(?:[^<>]|<(?:[^<>]|<(?:[^<>]|<[^<>]*>)*>)*>)*>")  # with its nested brackets
FORMS = {"into": "It writes into `output`.", "prepare": "It is made ready for these shapes, to run many times."}


def shared(lines: list[str]) -> list[str]:
    result = list(lines)
    comment, subject, start, statement = "", "", None, ""
    for number, line in enumerate(lines):
        text = line.strip()
        if start is None:
            if text.startswith("///"):
                comment, subject = (comment if lines[number - 1].strip().startswith("///") else "") + text[3:], ""
            if not text or text.startswith(("//", "#", "}", "namespace")) or text.endswith(":"):
                continue
            start, statement = number, ""
        statement += " " + text.partition("  //")[0]
        declaration = PREFIX.sub("", statement).strip()
        opens_class = re.match(r"(TENON_LAZY )?(class|struct)\b.*\{$", declaration)
        is_open = any(statement.count(opening) > statement.count(closing) for opening, closing in ("{}", "()", "[]"))
        if not opens_class and (is_open or not statement.endswith((";", "}"))):
            continue
        match = None if opens_class else FUNCTION.search(declaration)
        name, addition = match[1] if match else "", ""
        if lines[start - 1].strip().startswith("///"):
            subject = name
        elif name and subject and name in (subject, f"{subject}_into", f"prepare_{subject}"):
            addition = comment + ("" if name == subject else " " + FORMS["into" if "_into" in name else "prepare"])
        if declaration.endswith("= delete;") or re.search(r"(&&?\) (& |noexcept )?|~\w+\(\) )= default;$", declaration):
            result[start] = "/** @cond */" + result[start]
            result[number] = result[number].partition("  //")[0] + "/** @endcond */"
        elif addition:
            result[start] = f"/**{addition} */{result[start]}"
        start = None
    return result


if __name__ == "__main__":
    print("\n".join(shared(Path(sys.argv[1]).read_text().splitlines())))
