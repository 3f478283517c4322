"""Whether a mention of a name means a given definition. It goes by imports and receivers, not by types."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from pytest_codereview.evidence.mentions import Mention, SourceFile
from pytest_codereview.evidence.symbols import Definition

UNRELATED, LIKELY, SURE = 0, 1, 2
OWN_RECEIVERS = {"self", "this", "cls", "Self", "super", "base"}
CONSTRUCTORS = {"__init__", "__new__", "__post_init__", "constructor"}
# Methods of built-in types and ubiquitous interfaces, in lower case and without underscores.
EVERYDAY_NAMES = re.compile(
    r"(get|set|add|put|pop|push|append|extend|insert|remove|delete|clear|copy|clone|update|keys|values|items"
    r"|has|contains|index|count|size|len|length|find|filter|map|sort|join|split|strip|replace|format|encode"
    r"|decode|read|write|open|close|flush|run|start|stop|send|next|name|value|type|data|text|json|match|test"
    r"|parse|error|string|equals?|new|from|into|default|fmt|tostring|tolist|hashcode|isempty|startswith"
    r"|endswith|setdefault|foreach|setup|teardown|dispose|lock|unlock|wait|done|log|info|debug|main)"
)
DECLARING_WORD = re.compile(
    r"\b(?:def|class|func(?: \([^)]*\))?|fn|function\*?|const|let|var|type|struct|enum|interface|trait|record"
    r"|static|macro_rules!) +$"
)
ONLY_MODIFIERS = re.compile(r"\s*+(?!return\b|new\b|await\b|throw\b|if\b|else\b)[\w\s<>\[\],.?]*(?<![.])")


@dataclass(frozen=True)
class Target:
    path: str
    name: str
    owner: str = ""  # the class, if it is a member

    @classmethod
    def of(cls, path: str, definition: Definition) -> Target:
        owner = definition.qualified_name.removesuffix(definition.name).rstrip(".").rpartition(".")[2]
        return cls(path, definition.name, owner)


def is_everyday(name: str) -> bool:
    return len(name) < 3 or bool(EVERYDAY_NAMES.fullmatch(name.lower().replace("_", "")))


def is_distinctive(name: str) -> bool:
    """A name of several words is seldom shared by accident."""
    return bool(re.search(r"[a-z0-9]_[a-z]|[a-z][A-Z]|^_[a-z]", name)) and not is_everyday(name)


def may_declare(mention: Mention, family: str) -> bool:
    """A cheap test that saves parsing a file. It errs towards yes."""
    if DECLARING_WORD.search(mention.before):
        return True
    if family in ("python", "go", "rust"):
        indent = mention.before
        return not indent.strip() and (not indent or mention.name[0].isupper()) and "=" in mention.after
    return bool(ONLY_MODIFIERS.fullmatch(mention.before) and re.match(r"[(<]|\s*[={]", mention.after))


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


@lru_cache(maxsize=65_536)
def module_names(path: str) -> tuple[str, ...]:
    """The folders of a path, and then its file's name without suffixes."""
    *folders, name = path.split("/")
    return (*folders, name.partition(".")[0])


@lru_cache(maxsize=4096)
def _module_words(module: str) -> list[str]:
    words = re.findall(r"[\w-]+", re.sub(r"(?<=\w)\.[cm]?[jt]sx?$", "", module) if "/" in module else module)
    return [word for word in words if word not in ("index", "crate", "super", "self")]


def leads_to(module: str, origin: str, path: str) -> bool:
    """Whether importing `module` from `origin` can reach the file, be it through a package's re-export."""
    words = _module_words(module)
    if not words:
        return not module.startswith(".") or path.startswith(folder_of(folder_of(origin)))
    names = module_names(path)
    return words[-1] in names and ("/" in module or "::" in module or all(word in names for word in words))


def can_see(source: SourceFile, name: str, receiver: str | None, path: str) -> bool:
    """Whether a top-level name of the file at `path` can be meant."""
    family, imports = source.family, source.imports
    if receiver is not None:
        if receiver not in imports:
            if family == "go":
                return module_names(path)[-2:-1] == (receiver,)
            return family != "script" and receiver in module_names(path) and _is_qualified(source, receiver)
        module, original = imports[receiver]
        return leads_to(module if family == "script" else original, source.path, path)
    if path == source.path:
        return True
    if name in imports:
        return leads_to(imports[name][0], source.path, path)
    if family == "csharp" or (family in ("go", "java") and _package(path) == _package(source.path)):
        return True
    if path.endswith("conftest.py") and source.path.startswith(folder_of(path)):
        return True  # a fixture
    return any(leads_to(module, source.path, path) for key, (module, _) in imports.items() if key[0] == "*")


def _is_qualified(source: SourceFile, receiver: str) -> bool:
    return source.family != "python" or f"import {receiver}." in source.text


def _package(path: str) -> str:
    return folder_of(path).replace("src/test/", "src/main/")


def confidence(source: SourceFile, mention: Mention, target: Target, *, is_rare: bool) -> int:
    """`is_rare` says that few files mention the name."""
    receiver, owner = mention.receiver, target.owner
    if not owner:
        if not can_see(source, mention.name, receiver, target.path):
            return UNRELATED
        if (
            source.path != target.path
            and mention.after[:1] == "."
            and mention.name in module_names(target.path)
        ):
            return SURE if mention.name[0].isupper() else UNRELATED  # a module of the same name
        is_shadowed = receiver is None and source.path != target.path and _defines(source, mention.name)
        return UNRELATED if is_shadowed else SURE
    knows_owner = source.path == target.path or bool(source.mentions(owner, in_code=False))
    if receiver in OWN_RECEIVERS or (receiver is None and source.family in ("java", "csharp")):
        return SURE if knows_owner and _is_inside(source, mention.line, target) else UNRELATED
    if receiver is None:
        return UNRELATED
    if receiver == owner or (knows_owner and _is_named_after(receiver, owner)):
        return SURE
    if knows_owner and receiver and _is_declared_as(source, mention, receiver, owner):
        return SURE
    if is_everyday(target.name) or (receiver in source.imports and not is_distinctive(target.name)):
        return UNRELATED
    is_distinct = is_distinctive(target.name)
    likely = (is_distinct and (knows_owner or is_rare or receiver.lower() == owner.lower())) or (
        knows_owner and is_rare
    )
    return LIKELY if likely else UNRELATED


def _defines(source: SourceFile, name: str) -> bool:
    declares = any(DECLARING_WORD.search(mention.before) for mention in source.mentions(name))
    return declares and any(found.qualified_name == name for found in source.outline.definitions)


def _is_named_after(receiver: str, owner: str) -> bool:
    plain = receiver.lower().replace("_", "")
    return len(plain) > 2 and owner.lower().endswith(plain)


def _is_declared_as(source: SourceFile, mention: Mention, receiver: str, owner: str) -> bool:
    """`c = Cart()`, `c: Cart`, `c *Cart` or `Cart c`, in the function that holds the mention."""
    nearby = source.code_lines[max(0, mention.line - 60) : mention.line]
    lines = [(n, text) for n, text in enumerate(nearby, mention.line - len(nearby) + 1) if owner in text]
    variable, kind = re.escape(receiver), re.escape(owner)
    pattern = (
        rf"\b{variable}\b[\s:=*&(]+(?:new |mut |\w+\.)?(?:New)?{kind}\b|\b{kind}(?:<.*>)?\?? {variable}\b"
    )
    numbers = [number for number, text in lines if receiver in text and re.search(pattern, text)]
    scope = source.outline.enclosing(mention.line) if numbers else None
    return bool(numbers) and (scope is None or numbers[-1] >= scope.start)


def _is_inside(source: SourceFile, line: int, target: Target) -> bool:
    """Whether the line is in the target's class, or in one that names it as a base."""
    scope = source.outline.enclosing(line)
    names = scope.qualified_name.split(".") if scope else []
    if target.owner in names and (source.path == target.path or source.family in ("csharp", "rust")):
        return True
    return any(target.owner in source.bases.get(name, ()) for name in names)
