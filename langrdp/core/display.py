"""How a value shows itself in a notebook, without knowing the package that draws it."""

from collections.abc import Callable
from typing import ClassVar


class Drawable:
    painter: ClassVar[Callable[["Drawable"], str | None]]  # langrdp/__init__.py supplies it

    def _repr_svg_(self) -> str | None:
        return Drawable.painter(self)
