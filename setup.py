"""Builds csrc/ with CMake. Everything else about the package is in pyproject.toml."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pybind11
from setuptools import Extension, find_namespace_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError


class CMakeBuild(build_ext):
    """A module at a time. When an optional one fails, setuptools prints a warning and goes on."""

    def build_extension(self, extension: Extension) -> None:
        target = Path(self.get_ext_fullpath(extension.name)).resolve()
        settings = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_LIBRARY_OUTPUT_DIRECTORY": target.parent,
            "Python_EXECUTABLE": sys.executable,
            "pybind11_DIR": pybind11.get_cmake_dir(),
            "OPINSUM_CPU": extension.name == "opinsum._cpu",
            "OPINSUM_CUDA": extension.name == "opinsum._cuda",
        }
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        with TemporaryDirectory() as build:
            try:
                subprocess.run(["cmake", "-S", Path(__file__).parent, "-B", build, *definitions], check=True)
                subprocess.run(["cmake", "--build", build, "--parallel", str(os.cpu_count() or 1)], check=True)
            except subprocess.CalledProcessError as error:
                raise CompileError(f"CMake could not build {extension.name}; its messages are above") from error


setup(
    packages=[*find_namespace_packages(include=["opinsum", "opinsum.*"]), "opinsum.kernels"],
    package_dir={"opinsum": "opinsum", "opinsum.kernels": "kernels"},
    ext_modules=[Extension("opinsum._cpu", []), Extension("opinsum._cuda", [], optional=True)],
    cmdclass={"build_ext": CMakeBuild},
)
