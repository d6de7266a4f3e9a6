"""Lists every problem of the input in one run, with a command line that deals with them all.

A problem often hides others, as a wrong encoding hides every cell. So the input is read again
with each remedy applied, until it passes. The command line is therefore one that was tried.
"""

import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

import click
from click.core import ParameterSource

from .._tables.errors import InputError, Problems, flag
from .options import AUTO, PER_FILE

Flags: TypeAlias = Mapping[str, Any]
Result = TypeVar("Result")
MAX_ROUNDS = 20
COLUMN_LISTS = ("columns", "ignore", "categories", "numbers")


class Finding(NamedTuple):
    """`file` is the position of the file that has the problem, if it is in just one."""

    error: InputError
    file: int | None = None


@dataclass
class Findings:
    """What one reading found."""

    errors: list[Finding] = field(default_factory=list)

    @contextmanager
    def noting(self, file: int | None = None) -> Iterator[None]:
        problems = Problems()
        with problems.noting():
            yield
        self.errors += [Finding(error, file) for error in problems]


def settled(
    attempt: Callable[[Flags, Findings], Result | None], flags: Flags, n_files: int
) -> Result:
    """Return what `attempt` reads with these flags, or raise with all that is wrong."""
    fixed: list[Finding] = []
    amended = flags
    for _ in range(MAX_ROUNDS):
        found = Findings()
        result = attempt(amended, found)
        if result is not None and not found.errors and not fixed:
            return result
        del result
        n_fixed = len(fixed)
        for finding in found.errors:
            trial = _amended(amended, finding, n_files)
            if trial != amended and not _reverses(finding, fixed):
                amended, fixed = trial, [*fixed, finding]
        if len(fixed) == n_fixed:
            break
    raise click.ClickException(_report(fixed, found.errors, amended, flags, n_files))


def command_line(amended: Flags, given: Flags) -> str:
    """Write the running command, with the flags that were amended, for a POSIX shell."""
    context = click.get_current_context()
    words = ["ppdre", str(context.info_name)]
    for parameter in context.command.params:
        name = str(parameter.name)
        typed = context.get_parameter_source(name) is ParameterSource.COMMANDLINE
        if amended.get(name) != given.get(name):
            words += _words(parameter, amended[name])
        elif typed and name in context.params:
            words += _words(parameter, context.params[name])
    return shlex.join(words)


def _words(parameter: click.Parameter, given: Any) -> list[str]:
    values = list(given) if parameter.multiple or parameter.nargs != 1 else [given]
    if not isinstance(parameter, click.Option):
        return [_word(value) for value in values]
    if parameter.is_flag:
        return parameter.opts[-1:] if given else parameter.secondary_opts[-1:]
    if parameter.nargs != 1:
        return [parameter.opts[0], *map(_word, values)]
    if parameter.name in COLUMN_LISTS and not any("," in name for name in values):
        values = [",".join(values)]
    return [word for value in values for word in (parameter.opts[0], _word(value))]


def _word(value: object) -> str:
    if isinstance(value, Path) and str(value).startswith("-"):
        return f"./{value}"
    return AUTO if value is None else str(value)


def _amended(flags: Flags, finding: Finding, n_files: int) -> Flags:
    changed = dict(flags)
    for option, value in finding.error.fix.items():
        if option in PER_FILE and finding.file is not None:
            each = list((*flags[option], *flags[option], None, None)[:n_files])
            if each[finding.file] != value:
                each[finding.file] = value
                changed[option] = tuple(each if option == "skip_footer" else dict.fromkeys(each))
        elif isinstance(value, list) and option in flags:
            changed[option] = (*flags[option], *(v for v in value if v not in flags[option]))
        elif option in flags:
            changed[option] = value
    return changed


def _reverses(finding: Finding, fixed: list[Finding]) -> bool:
    """Whether it would undo an earlier remedy, as where a file has two decimal marks."""
    choices = finding.error.fix.keys() & {"encoding", "delimiter", "decimal", "date_order"}
    return any(done.file == finding.file and choices & done.error.fix.keys() for done in fixed)


def _described(finding: Finding, n_files: int) -> str:
    text = " ".join(str(finding.error).splitlines())
    if n_files > 1 and finding.error.fix.keys() & PER_FILE:
        text += f" (If the files differ, give the flag once for each; {AUTO} leaves one as it is.)"
    return text


def _report(
    fixed: list[Finding], left: list[Finding], amended: Flags, given: Flags, n_files: int
) -> str:
    texts = [_described(finding, 1) for finding in fixed]
    by_hand = list(dict.fromkeys(_described(finding, n_files) for finding in left))
    run = "run"
    if guesses := dict.fromkeys(text for finding in fixed for text in _guesses(finding.error)):
        run = f"check the guess{'es' * (len(guesses) > 1)} ({', '.join(guesses)}) and run"
    if len(texts + by_hand) == 1:
        if by_hand:
            return by_hand[0]
        return f"{texts[0]} To go on, {run}: {command_line(amended, given)}"
    lines = [f"The input has {len(texts + by_hand)} problems."]
    lines += [f"{number}. {text}" for number, text in enumerate(by_hand + texts, 1)]
    if by_hand and texts:
        first = "the first" + f" {len(by_hand)}" * (len(by_hand) > 1)
        lines.append(f"No flag deals with {first}. After correcting that, {run}:")
    elif texts:
        lines.append(f"To deal with them all, {run}:")
    return "\n".join(lines + [f"  {command_line(amended, given)}"] * bool(texts))


def _guesses(error: InputError) -> Iterator[str]:
    for option, given in error.fix.items() if error.guess else ():
        yield from (flag(option, v) for v in (given if isinstance(given, list) else [given]))
