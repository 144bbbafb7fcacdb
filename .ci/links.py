"""Checks the manual's links, in docs/*.md and in the rustdoc directory that is the argument."""

import re
import sys
from pathlib import Path


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    if page.suffix == ".html":
        return re.findall(r' id="([^"]+)"', page.read_text())
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def dead(page, links):
    for link in links:
        if re.match(r"\w+:", link):
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{page}: {link} leads nowhere"


problems = []
for page in Path("docs").glob("*.md"):
    text = prose(page)
    defined = dict(re.findall(r"^\[([^]]+)\]: (\S+)", text, re.M))
    problems += dead(page, [*re.findall(r"\]\(([^)\s]+)\)", text), *defined.values()])
    used = re.findall(r"\]\[([^]]+)\]", re.sub(r"`[^`]*`", "", text))
    problems += [f"{page}: [{label}] is not defined" for label in used if label not in defined]
    stray = re.findall(r"^.+(\[[^]]+\]: \S+\.md\S*)$", text, re.M)
    problems += [f"{page}: the definition {it} is inside a paragraph" for it in stray]

pages = list(Path(sys.argv[1], "manual").glob("*/index.html"))
if not pages:
    problems.append("rustdoc made no manual")
for page in pages:
    body = page.read_text().partition('<div class="docblock">')[2]
    problems += dead(page, re.findall(r' (?:href|src)="([^"]+)"', body))

if problems:
    sys.exit("\n".join([*problems, "src/manual.rs says how a page of the manual links to another"]))
