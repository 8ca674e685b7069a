"""Pointing CrypTen's globals at a party, so that a program cannot reach the stock tensor."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import crypten
import crypten.common.serial
from crypten import CrypTensor
from crypten.config import cfg
from omegaconf import OmegaConf

from mpc.party import Party
from mpc.tensors import files
from mpc.tensors.communicator import Communicator
from mpc.tensors.context import Context, refusal
from mpc.tensors.gradients import BatchNorm
from mpc.tensors.tensor import NAME, SharedTensor

_one_at_a_time = threading.RLock()


@contextlib.contextmanager
def running_on(party: Party) -> Iterator[Context]:
    """Within it, all of CrypTen computes on this party. Afterwards it is as it was."""
    context = Context(party)

    def launching(*arguments: Any, **options: Any) -> Any:
        return context.launch(*arguments, **options)

    in_modules = {
        crypten: {
            "init": _init,
            "load": files.load,
            "save": files.save,
            "load_from_party": files.load_from_party,
            "generators": _NoGenerators(),
            **{name: refusal(name) for name in ("init_thread", "manual_seed", "fill_cache")},
            **{name: refusal(name) for name in ("trace", "trace_once")},
        },
        crypten.communicator: {"DistributedCommunicator": Communicator(context)},
        crypten.common.serial: {"register_safe_class": files.register_safe_class},
        crypten.mpc: {"MPCTensor": SharedTensor, "run_multiprocess": launching},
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
            (Context, "current", context),
        ):
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield context


def _init(config_file: Any = None, party_name: str | None = None, device: Any = None) -> None:
    """The party is there already."""
    if config_file is not None:
        cfg.load_config(config_file)
    if party_name is not None:
        crypten.communicator.get().set_name(party_name)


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
