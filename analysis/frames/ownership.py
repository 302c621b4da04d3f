"""Tells the user's own code from libraries."""

import re
import sys
from collections.abc import Iterable
from functools import lru_cache

from ...model.frames import Frame
from .names import library_path

# torch.profiler cuts the install prefix off its paths, so only the first folder is left to go by.
_LIBRARIES = """
    PIL accelerate albumentations apex cv2 datasets deepspeed diffusers einops fairscale fbgemm_gpu flash_attn
    flashinfer flax fsspec functorch h5py huggingface_hub jax lightning lightning_fabric lightning_utilities
    matplotlib megatron networkx numpy optax pandas peft pyarrow pytorch_lightning ray safetensors scipy
    sglang skimage sklearn sympy tensorboard tensorflow timm tokenizers torch torch_geometric torchao torchaudio
    torchdata torchmetrics torchrec torchvision tqdm transformer_engine transformers triton trl
    typing_extensions vllm wandb webdataset xformers
"""
# A user's own script is likelier to have one of these names than a profile is to hold the standard module.
_OFTEN_REUSED = {"test", "code", "profile", "trace", "parser", "token", "this"}
_NOT_OWN = (frozenset(_LIBRARIES.split()) | sys.stdlib_module_names) - _OFTEN_REUSED
# pip writes a script into bin/ for each command that a package has.
_LAUNCHER = re.compile(r"(?:^|/)(?:bin|Scripts)/[^/.]+(?:\.[\d.]+|\.exe/__main__\.py)?$")
_claimed: set[str] = set()


def claim(packages: Iterable[str]) -> None:
    """These installed packages are the user's. It holds for the whole process, so say it before any analysis."""
    _claimed.clear()
    _claimed.update(f"{package.replace('-', '_').replace('.', '/')}/" for package in packages)
    _is_own_file.cache_clear()


def is_own_code(frame: Frame) -> bool:
    file = frame.file or ""
    return _is_own_file(file) and not (frame.name == "<module>" and _LAUNCHER.search(file.replace("\\", "/")))


@lru_cache(maxsize=65536)
def _is_own_file(file: str) -> bool:
    path = file.replace("\\", "/")
    if path.startswith("<"):
        # cloudpickle gives the last name to a script's functions, in the workers of joblib, Dask or Ray.
        return path.startswith(("<ipython-input", "<stdin>", "<dynamic-code>"))
    if f"{library_path(path).removesuffix('.py')}/".startswith(tuple(_claimed)):
        return True
    if not path or library_path(path) != path or "torchinductor_" in path:
        return False
    return path.partition("/")[0].removesuffix(".py") not in _NOT_OWN


def one_of_each_file(frames: Iterable[Frame]) -> list[Frame]:
    """Enough to ask whose code there is."""
    return list({frame.file: frame for frame in frames}.values())
