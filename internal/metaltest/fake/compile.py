"""Stands in for Metal's compiler. Usage: compile.py SOURCE STEM.

Clang reads the source as C++ for OpenCL. Its syntax tree gives each kernel's parameters, and shows
the breaches of Metal's rules that OpenCL allows. Then Clang builds the source for this CPU, with
code to describe and to call each kernel. The results are STEM.log and, if all is well, STEM.so.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator

ON_X86 = os.uname().machine == "x86_64"
CLANG = [
    *("clang", "-x", "clcpp", "-cl-std=clc++2021", "-cl-no-stdinc", "-nostdinc", "-fno-color-diagnostics", "-Wno-pass-failed"),
    *("-isystem", os.path.join(os.path.dirname(__file__), "include"), "-Xclang", "-cl-ext=-all,+__opencl_c_generic_address_space,+cl_khr_fp16"),
    *(["-mf16c", "-mfma"] if ON_X86 else []),
]
POSITIONS = [
    *("thread_position_in_threadgroup", "threadgroup_position_in_grid", "threads_per_threadgroup"),
    *("threadgroups_per_grid", "thread_position_in_grid", "threads_per_grid"),
]
IDS = [*POSITIONS, "thread_index_in_threadgroup"]
ATTRIBUTES = [*IDS, "kernel", "buffer", "threadgroup", "max_total_threads_per_threadgroup"]
EXPORT = 'extern "C" __attribute__((visibility("default"))) void'
LAST_INDEX = 30


class Refusal(Exception):
    """What Metal's compiler would not accept."""


class Node:
    """A line of Clang's syntax tree."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.kind = text.partition(" ")[0]
        self.children: list[Node] = []

    def walk(self) -> Iterator["Node"]:
        """Leaves out what the compiler wrote itself, such as copy constructors."""
        yield self
        for child in self.children:
            if " implicit " not in child.text:
                yield from child.walk()

    def name(self) -> str:
        return self.text.partition(" '")[0].split()[-1]

    def types(self) -> list[str]:
        """The type as it was written and then, if that differs, without typedefs."""
        return self.text.split("'")[1::2]

    def attributes(self) -> dict[str, int]:
        found = {}
        for child in self.children:
            if child.kind == "AnnotateAttr":
                values = [int(n.text.split()[-1]) for n in child.walk() if n.kind == "value:"]
                found[child.text.split('"')[1]] = values[0] if values else 0
        return found


def parse(dump: str) -> Node:
    path = [Node("")]
    for line in dump.splitlines():
        text = line.lstrip("|`- ")
        node = Node(text)
        del path[(len(line) - len(text)) // 2 + 1 :]
        path[-1].children.append(node)
        path.append(node)
    return path[1]


def translate(source: str) -> tuple[str, list[tuple[str, str]]]:
    """Turns Metal's attributes into annotations. It also returns the host name and the text of each instance of a template."""
    instances: list[tuple[str, str]] = []

    def instance(match: re.Match[str]) -> str:
        if any(text == match[2] for _, text in instances):
            raise Refusal(f"duplicate explicit instantiation of '{match[2]}'")
        instances.append((match[1], match[2]))
        return f"using metaltest_instance_{len(instances) - 1} = decltype({match[2]});"

    def annotations(match: re.Match[str]) -> str:
        text, is_kernel = "", False
        for name, argument in re.findall(r"(\w+)(?:\((.*?)\))?(?:,\s*|$)", match[1].strip()):
            is_kernel |= name == "kernel"
            if name in ATTRIBUTES:
                text += f'[[clang::annotate("{name}"{", " + argument if argument else ""})]] '
            elif name == "function_constant":
                text += "= {}"
            else:
                raise Refusal(f"unknown attribute {name}")
        return text + "kernel" * is_kernel

    source = re.sub(r'template \[\[host_name\("(\w+)"\)\]\] \[\[kernel\]\] decltype\((.*)\) \2;', instance, source)
    source = re.sub(r"\[\[(.*?)\]\]", annotations, source)
    # A kernel of OpenCL's cannot be a template. Such a function then cannot have threadgroup variables.
    return re.sub(r"(template\s*<[^>]*>\s*(?:\[\[.*?\]\] )*)kernel\b", r"\1", source), instances


def check(declarations: list[Node]) -> None:
    for declaration in declarations:
        for node in declaration.walk():
            if node.kind in ("VarDecl", "ParmVarDecl", "FieldDecl", "TypedefDecl", "CStyleCastExpr") and "__generic" in node.text:
                raise Refusal(f"pointer type must have explicit address space qualifier: {node.types()[0].replace('__generic ', '')}")
            if node.kind == "VarDecl" and "long long" in node.text:
                raise Refusal("'long long' is not supported in Metal")
            if node.kind in ("GotoStmt", "GCCAsmStmt"):
                raise Refusal("goto and asm are not supported in Metal")


def pointee(parameter: Node) -> str:
    match = re.fullmatch(r"(.*?) ?[*&][ \w]*", parameter.types()[-1])
    if not match or not re.search("__(global|constant|local) ", match[1]):
        raise Refusal(f"invalid type for input declaration {parameter.name()} in a kernel function")
    return match[1]


def id_argument(parameter: Node, attribute: str) -> tuple[str, int]:
    """Returns an id's value, and its number of dimensions."""
    written = re.sub(r"__private |const ", "", parameter.types()[-1])
    written = re.sub(r" __attribute__\(\(ext_vector_type\((\d)\)\)\)", r"\1", written)
    match = re.fullmatch("(?:unsigned |u)(int|short)([23]?)", written)
    if not match:
        raise Refusal(f"type of {parameter.name()} is not valid for attribute {attribute}")
    count = int(match[2] or 1)
    values = ", ".join(f"(u{match[1]})ids->{attribute}[{axis}]" for axis in range(count))
    return f"u{match[1]}{match[2]}{{{values}}}", count


def wrap(number: int, host_name: str, callee: str, function: Node) -> tuple[str, str]:
    """Returns a function that calls a kernel, and the statements that describe it."""
    shared = [f"sizeof({n.types()[0].replace('__local ', '')})" for n in function.walk() if n.kind == "VarDecl" and re.fullmatch(r"__local [^*]*", n.types()[0])]
    most = function.attributes().get("max_total_threads_per_threadgroup", 1024)
    description = [f'metaltest_kernel("{host_name}", "metaltest_run_{number}", {" + ".join(shared) or 0}, {most});']
    parameters = [child for child in function.children if child.kind == "ParmVarDecl"]
    taken = {kind: [p.attributes()[kind] for p in parameters if kind in p.attributes()] for kind in ("buffer", "threadgroup")}
    arguments, dimensions = [], set()
    for parameter in parameters:
        if attribute := next((name for name in parameter.attributes() if name in IDS), None):
            value, count = id_argument(parameter, attribute)
            arguments.append(value)
            dimensions |= {count} if attribute in POSITIONS else set()
            continue
        target = pointee(parameter)
        kind = "threadgroup" if "__local" in target else "buffer"
        index = parameter.attributes().get(kind)
        if index is None:
            index = min(set(range(len(parameters) + 1)) - set(taken[kind]))
            taken[kind].append(index)
        if index > LAST_INDEX or taken[kind].count(index) > 1:
            raise Refusal(f"cannot reserve {kind} resource location at index {index}")
        arguments.append(f"{'*' * ('&' in parameter.types()[-1])}({target} *)values[{len(description) - 1}]")
        writable = not re.search("const |__constant", target)
        facts = ", ".join(f"metaltest::Type<{target}>::{fact}" for fact in ("code", "size", "alignment"))
        description.append(f'metaltest_parameter("{parameter.name()}", {int(kind == "threadgroup")}, {index}, {int(writable)}, {facts});')
    if len(dimensions) > 1:
        raise Refusal("expecting input declarations with either all scalar types or all vector types with the same number of elements")
    call = f"{EXPORT} metaltest_run_{number}(ulong *values, metaltest::Ids *ids) {{ {callee}({', '.join(arguments)}); }}\n"
    return call, "".join(f"metaltest::{statement}\n" for statement in description)


def kernels(declarations: list[Node], instances: list[tuple[str, str]]) -> Iterator[tuple[str, str, Node]]:
    for node in declarations:
        if node.kind == "FunctionDecl" and any(child.kind == "OpenCLKernelAttr" for child in node.children):
            yield node.name(), node.name(), node
        elif node.kind == "TypeAliasDecl" and node.name().startswith("metaltest_instance_"):
            address = next(n for n in node.walk() if n.kind == "DeclRefExpr").text.partition(" Function ")[2].split()[0]
            function = next(n for d in declarations for n in d.children if n.text.startswith(f"FunctionDecl {address}"))
            yield *instances[int(node.name().rpartition("_")[2])], function


def link(source: str, library: str) -> None:
    clang, flags = CLANG, ["-w", "-O0", "-fPIC", "-fvisibility=hidden"]
    if not ON_X86:
        # LLVM's back end for arm64 lacks the calling convention of OpenCL's kernels.
        code = subprocess.check_output([*clang, *flags, "-S", "-emit-llvm", "-o", "-", "-"], input=source, text=True)
        clang, source = ["clang", "-x", "ir"], code.replace("spir_kernel ", "")
    # Asked to link too, Clang would start a second copy of itself.
    subprocess.run([*clang, *flags, "-c", "-o", library + ".o", "-"], input=source, text=True, check=True)
    subprocess.run(["ld", "-shared", "-Bsymbolic", "-o", library, library + ".o"], check=True)
    os.remove(library + ".o")


def build(source: str, library: str) -> str:
    """Returns the log, and leaves a library unless there is an error."""
    source, instances = translate(source)
    tree = subprocess.run([*CLANG, "-fsyntax-only", "-Xclang", "-ast-dump", "-"], input=source, capture_output=True, text=True)
    if tree.returncode:
        return tree.stderr
    declarations = [node for node in parse(tree.stdout).children if " implicit " not in node.text and node.kind != "NamespaceDecl"]
    check(declarations)
    wrappers = [wrap(number, *kernel) for number, kernel in enumerate(kernels(declarations, instances))]
    source += "\n" + "".join(call for call, _ in wrappers) + f"{EXPORT} metaltest_describe() {{\n{''.join(text for _, text in wrappers)}}}\n"
    link(source, library)
    return tree.stderr


def main(path: str, stem: str) -> None:
    with open(path) as file:
        source = file.read()
    try:
        log = build(source, path + ".so")
    except Refusal as refusal:
        log = f"program_source: error: {refusal}\n"
    # Renaming lets other processes share the results. The log comes last, as the sign that they are whole.
    if os.path.exists(path + ".so"):
        os.rename(path + ".so", stem + ".so")
    with open(path, "w") as file:
        file.write(log)
    os.rename(path, stem + ".log")


if __name__ == "__main__":
    main(*sys.argv[1:])
