"""`load`: a model from its own file, or from another tool's."""

from langrdp.core.errors import ModelError
from langrdp.core.files import PathLike, checked_path
from langrdp.machines.beliefs import exact_model
from langrdp.machines.dialects import is_dot, read_machine
from langrdp.model.files.codec import read_model
from langrdp.model.mixture import Mixture
from langrdp.model.rdp import RDP


def load(path: PathLike) -> RDP | Mixture:
    """Read a saved model or mixture, or an automaton in DOT.

    Args:
        path: A file that `save` or a command's `-o` wrote; or a .dot or .gv file of a DFA, an MDP,
            or a Mealy or Moore machine.

    Returns:
        The `RDP` or the `Mixture`. That of an automaton is exact.
    """
    if is_dot(checked_path(path)):
        return exact_model(read_machine(path))
    return read_model(path)


def load_rdp(path: PathLike) -> RDP:
    if isinstance(model := load(path), Mixture):
        raise ModelError(
            f"{path} is a mixture of models, and this needs one. Give the file of one kind, "
            "which `langrdp mixture -o` wrote beside it."
        )
    return model
