"""Pointing CrypTen's globals at a party, so that a program cannot reach the stock tensor."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import crypten
import crypten.common.serial
import torch
from crypten import CrypTensor
from crypten.config import cfg
from omegaconf import OmegaConf

from mpc.party import Party
from mpc.tensors import files, losses
from mpc.tensors.communicator import Communicator
from mpc.tensors.context import Context, context, refusal
from mpc.tensors.gradients import BatchNorm
from mpc.tensors.tensor import NAME, SharedTensor

_DRAW_NOTHING = "constant_", "dirac_", "ones_", "zeros_"
_one_at_a_time = threading.RLock()


@contextlib.contextmanager
def running_on(party: Party) -> Iterator[Context]:
    """Within it, all of CrypTen computes on this party. Afterwards it is as it was."""
    here = Context(party)

    def launching(*arguments: Any, **options: Any) -> Any:
        return here.launch(*arguments, **options)

    in_modules: dict[Any, dict[str, Any]] = {
        crypten: {
            "init": _init,
            "load": files.load,
            "save": files.save,
            "load_from_party": files.load_from_party,
            "generators": _NoGenerators(),
            **{name: refusal(name) for name in ("init_thread", "manual_seed", "fill_cache")},
            **{name: refusal(name) for name in ("trace", "trace_once")},
        },
        crypten.communicator: {"DistributedCommunicator": Communicator(here)},
        crypten.common.serial: {"register_safe_class": files.register_safe_class},
        crypten.mpc: {"MPCTensor": SharedTensor, "run_multiprocess": launching},
        # A loss would take plain labels as party 0's input, and so let that party choose them.
        crypten.nn.loss: {
            "crypten": SimpleNamespace(CrypTensor=CrypTensor, cryptensor=SharedTensor.new)
        },
        crypten.nn.init: {name: _initialiser(name) for name in crypten.nn.init.__all__},
        crypten.mpc.mpc: {"MPCTensor": SharedTensor},
        crypten.mpc.context: {"run_multiprocess": launching},
    }
    with _one_at_a_time, contextlib.ExitStack() as undo:

        def replace(table: dict[str, Any], entries: dict[str, Any]) -> None:
            undo.callback(table.update, {name: table[name] for name in entries})
            table.update(entries)

        for module, entries in in_modules.items():
            replace(vars(module), entries)
        replace(CrypTensor.__CRYPTENSOR_TYPES__, {"mpc": SharedTensor})
        replace(crypten.gradients.FUNCTION_REGISTRY, {"batchnorm": BatchNorm})
        for owner, name, value in (
            (CrypTensor, "__DEFAULT_CRYPTENSOR_TYPE__", NAME),
            (type(cfg), "temp_override", _temp_override),
            (crypten.nn.Module, "_load_from_state_dict_crypten", files.load_state),
            (crypten.nn.CrossEntropyLoss, "forward", losses.cross_entropy_loss),
            (Context, "current", here),
        ):
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield here


def _init(config_file: Any = None, party_name: str | None = None, device: Any = None) -> None:
    """The party is there already."""
    context().has_begun = True
    if config_file is not None:
        cfg.load_config(config_file)
    if party_name is not None:
        crypten.communicator.get().set_name(party_name)


def _initialiser(name: str) -> Callable[..., Any]:
    """What torch draws differs by host, so it is party 0's input. A constant is public."""

    @functools.wraps(torchs := getattr(torch.nn.init, name))
    def initialise(tensor: Any, *arguments: Any, **options: Any) -> Any:
        if torch.is_tensor(tensor):
            return torchs(tensor, *arguments, **options)
        values = torchs(torch.empty(tensor.size()), *arguments, **options)
        make = SharedTensor.new if name in _DRAW_NOTHING else SharedTensor
        return tensor.set(make(values))

    return initialise


class _NoGenerators:
    """The stock tensors draw their masks from these, so none of them can be made."""

    __getitem__ = refusal("own kind of share, with its generators,")


@contextlib.contextmanager
def _temp_override(config: Any, settings: dict[str, Any]) -> Iterator[None]:
    """CrypTen's copies the whole configuration, which takes as long as a sigmoid does here."""
    tree = config.config
    before = {name: OmegaConf.select(tree, name) for name in settings}
    try:
        for name, value in settings.items():
            OmegaConf.update(tree, name, value)
        yield
    finally:
        for name, value in before.items():
            OmegaConf.update(tree, name, value)
