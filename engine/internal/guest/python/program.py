"""Imports a user's file, and compiles the calls that its directives give."""

import ast
import builtins
import gc
import hashlib
import importlib
import importlib.util
import os
import random
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from . import errors, extensions, triton_setup
from .snapshot import Snapshot, package_of

# A call may use these without the file's importing them.
LIBRARY_NAMES = {"torch": "torch", "F": "torch.nn.functional", "np": "numpy", "numpy": "numpy", "math": "math"}
TITLES = {"triton": "Triton", "numba": "Numba", "torch": "PyTorch", "numpy": "NumPy"}
# The libraries read these as they start, which is before the file runs.
READ_EARLY = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")
RELATIVE_IMPORT = re.compile(r"^\s*from\s*\.", re.MULTILINE)


@dataclass
class Program:
    library: str
    modules: list[str]
    environment: dict[str, str]
    device: str = ""
    path: str = ""
    problem_path: str = ""
    sources: dict[str, str] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)
    scratch_folder: str = ""
    builds_extension: bool = False
    # The globals of the file, and of the one that states its problem.
    names: dict[str, Any] = field(default_factory=dict)
    problem_names: dict[str, Any] = field(default_factory=dict)
    set_too_late: list[str] = field(default_factory=list)

    def set_up(self) -> None:
        os.environ.update(self.environment)
        os.environ.setdefault("TRITON_CACHE_AUTOTUNING", "1")  # or each guest of a version would tune again, and might choose otherwise
        # An environment that is named and not active has its tools, such as ninja, beside its interpreter.
        os.environ["PATH"] = os.environ.get("PATH", os.defpath) + os.pathsep + os.path.dirname(sys.executable)
        if self.scratch_folder and os.path.isdir(self.scratch_folder):
            copied = self.path.startswith(self.scratch_folder + os.sep)
            os.chdir(os.path.dirname(self.path) if copied else self.scratch_folder)
            # Numba's cache is blind to a changed constant. A reference shares the scratch folder, but may have other values.
            digest = hashlib.sha256(ascii((self.sources, self.values)).encode()).hexdigest()
            os.environ["TORCH_EXTENSIONS_DIR"] = os.environ["NUMBA_CACHE_DIR"] = os.path.join(self.scratch_folder, digest[:12])
            if "numba" in sys.modules:
                sys.modules["numba"].config.reload_config()  # it read the environment in the fork server
        importlib.import_module(self.library)

    def load(self) -> None:
        if not self.path:
            return
        if "triton" in self.modules and importlib.util.find_spec("triton"):
            triton_setup.apply()
        if self.builds_extension:
            extensions.apply()
        folder = os.path.dirname(self.path)
        snapshot = Snapshot(list(dict.fromkeys([folder, os.path.dirname(self.problem_path or self.path)])), self.sources)
        snapshot.install()
        sys.path.append(folder)  # for what is not Python text, such as a built extension
        sys.argv, sys.dont_write_bytecode = [self.path], True

        def run(name: str, path: str, given: dict[str, Any]) -> dict[str, Any]:
            if RELATIVE_IMPORT.search(self.sources[path]):
                name = f"{package_of(path)}.{name}"
            module = sys.modules[name] = importlib.util.module_from_spec(snapshot.spec(name, path))
            module.__dict__.update({key: value for key, value in given.items() if not key.startswith("__")})
            snapshot.exec_module(module)
            return module.__dict__

        self.seed_generators()
        environment = dict(os.environ)
        # A solution may use its problem's globals.
        stated = run("tensortop_problem", self.problem_path, {}) if self.problem_path not in ("", self.path) else {}
        self.names = run("tensortop_kernel", self.path, stated | {name: constant(text) for name, text in self.values.items()})
        self.problem_names = stated or self.names
        self.set_too_late = [name for name in READ_EARLY if os.environ.get(name) != environment.get(name)]
        gc.freeze()

    def seed_generators(self) -> None:
        """The reference imports the file in another process, and must draw the same weights there."""
        random.seed(0)
        if "numpy" in self.modules and any("random" in text for text in self.sources.values()):  # numpy.random is slow to import
            importlib.import_module("numpy.random").seed(0)
        if self.library == "torch":
            sys.modules["torch"].manual_seed(0)

    def versions(self) -> list[str]:
        used = [name for name in TITLES if name in sys.modules and (name == self.library or name in self.modules and name != "numpy")]
        return [f"{TITLES[name]} {sys.modules[name].__version__}" for name in used]

    def notes(self) -> list[str]:
        notes = [f"the file sets {name} after the libraries have read it; set it before tensortop starts" for name in self.set_too_late]
        return notes + triton_setup.chosen_configs()

    def names_for(self, text: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Returns the file's globals, with the libraries that the text uses."""
        names = dict(self.names, __builtins__=builtins)
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Name) and node.id in LIBRARY_NAMES and node.id not in names and node.id not in arguments:
                names[node.id] = importlib.import_module(LIBRARY_NAMES[node.id])
        return names

    def after_setup(self, call: dict[str, Any], arguments: dict[str, Any], seed: int) -> dict[str, Any]:
        """Runs the setup lines, and returns the arguments with all that those have assigned."""
        text = "\n".join(call["setup_lines"])
        code = compile(text, errors.CALL_MARK + call["place"], "exec", dont_inherit=True)
        scope = self.names_for(text, arguments) | {"seed": seed} | arguments
        exec(code, scope)
        assigned = [node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
        return arguments | {name: scope[name] for name in assigned if name in scope}

    def compile(self, call: dict[str, Any], arguments: dict[str, Any]) -> Callable[..., Any]:
        """Returns a function that makes one call for each item of its argument and one more, and gives the last result."""
        place = errors.CALL_MARK + call["place"]
        statements = [statement for line in call["lines"] for statement in ast.parse(line, place).body]
        lines = [ast.unparse(statement) for statement in statements]
        last = "return " + lines[-1] if isinstance(statements[-1], ast.Expr) else lines[-1]
        # As parameters, the arguments cost no lookup, and hide the file's own names.
        text = f"def loop({''.join(name + ', ' for name in arguments)}tensortop_repeats{'' if 'seed' in arguments else ', seed'}):\n"
        text += f" for tensortop_call in tensortop_repeats: {'; '.join(lines)}\n {'; '.join([*lines[:-1], last])}"
        names = self.names_for(text, arguments)
        exec(compile(text, place, "exec", dont_inherit=True), names)
        loop, values = names["loop"], tuple(arguments.values())
        return (lambda repeats, seed: loop(*values, repeats)) if "seed" in arguments else lambda repeats, seed: loop(*values, repeats, seed)


def constant(text: str) -> Any:
    """A tuned value that is no literal can only be set where the file assigns it, which is done already."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
