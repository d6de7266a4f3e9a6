"""Errors in a user's input, gathered so that one run reports them all."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

Fix = Mapping[str, object]


class InputError(ValueError):
    """A problem with the input, and its remedy in words.

    `fix` holds the options that carry the remedy out, if any do. It is a `guess` where only the
    user can know that it is right. `others` are the further problems that were found.
    """

    def __init__(
        self,
        problem: str,
        remedy: str = "",
        fix: Fix | None = None,
        *,
        guess: bool = False,
    ) -> None:
        super().__init__(problem, remedy)
        self.problem = problem
        self.remedy = remedy
        self.fix = dict(fix or {})
        self.guess = guess
        self.others: Sequence[InputError] = ()

    def __str__(self) -> str:
        return "\n".join([f"{self.problem} {self.remedy}".strip(), *map(str, self.others)])


class Problems(list[InputError]):
    """The errors found so far."""

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Keep the block's errors for later, and go on after it."""
        try:
            yield
        except InputError as error:
            self += [error, *error.others]
            error.others = ()
        except ValueError as error:
            self.append(InputError(str(error)))

    def raise_any(self) -> None:
        """Raise the first error with the others. Those that one fix resolves count as one."""
        alike: dict[str, dict[str, InputError]] = {}
        for error in self:
            alike.setdefault(str(error.fix or error), {}).setdefault(str(error), error)
        distinct = []
        for first, *more in (errors.values() for errors in alike.values()):
            if more:
                first.problem += (
                    f" The same holds in {len(more)} more column{'s' * (len(more) > 1)}."
                )
            distinct.append(first)
        if distinct:
            distinct[0].others = distinct[1:]
            raise distinct[0]


def flag(option: str, value: object) -> str:
    """Write an option as it is typed in a shell."""
    return f"--{option.replace('_', '-')} {shlex.quote(str(value))}"
