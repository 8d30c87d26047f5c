"""`load`: a model from its own file, or from another tool's."""

from langrdp.core.files import PathLike, checked_path
from langrdp.machines.beliefs import exact_model
from langrdp.machines.dialects import is_dot, read_machine
from langrdp.model import rdp


def load(path: PathLike) -> rdp.RDP:
    """Read a model that `RDP.save` or `langrdp learn -o` wrote, or a machine in a .dot file.

    The latter is a Mealy or Moore machine, a DFA or an MDP, and gives an exact model.
    """
    return exact_model(read_machine(path)) if is_dot(checked_path(path)) else rdp.load(path)
