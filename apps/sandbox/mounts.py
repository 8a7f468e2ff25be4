"""The file system that a contained sandbox sees, as bubblewrap's options."""

from contextlib import ExitStack
from pathlib import Path

from apps.core.failures import InfraFailure
from apps.sandbox import folders, isolation, locales, runner, toolchains
from apps.sandbox.interface import WORKSPACE, Layout
from apps.sandbox.runner.protocol import USER_ID

HOME = "/home/brabo-agent"
OWN = "/run/brabo"
"""What Brabo itself puts in a sandbox goes under here."""
RUNNER = Path(OWN, "apps/sandbox/runner")
SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64")
ETC = (
    *("alternatives", "ld.so.cache", "java*", "maven", "ssl/certs", "os-release", "protocols", "services"),
    *("fonts", "chromium*", "mime.types", "magic", "shells", "networks", "terminfo", "locale.alias", "ImageMagick*"),
    *("debian_version", "lsb-release", "ld.so.conf*"),
)
GENERATED = {
    "/etc/passwd": f"agent:x:{USER_ID}:{USER_ID}:Agent:{HOME}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n",
    "/etc/group": f"agent:x:{USER_ID}:\nnogroup:x:65534:\n",
    "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "/etc/hostname": "sandbox\n",
    "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    # Nothing answers there, but DNS libraries refuse to start without the file.
    "/etc/resolv.conf": "nameserver 127.0.0.1\n",
    "/etc/machine-id": "b7ab0000000040008000000000000001\n",
    "/etc/timezone": "Etc/UTC\n",
    "/etc/gitconfig": Path(__file__).with_name("gitconfig").read_text(),
    **{str(RUNNER / file.name): file.read_text("utf-8") for file in Path(runner.__file__).parent.glob("*.py")},
}
"""Files that are given by their text. The runner's are among them, since Brabo's own folder may be closed to root."""
LINKS = {"/etc/localtime": "/usr/share/zoneinfo/Etc/UTC", "/etc/mtab": "/proc/self/mounts"}
LAST_IN_PATH = f"{OWN}/bin"
"""Holds a `python`, for a machine that has only `python3`."""
CREDENTIALS = {
    **dict.fromkeys(("pip.conf", "etc/pip.conf", "etc/npmrc", "lib/node_modules/npm/npmrc", "etc/gemrc"), ""),
    **dict.fromkeys((".condarc", "condarc"), ""),
    **dict.fromkeys(("settings.xml", "conf/settings.xml"), "<settings/>"),
}
"""Files inside a toolchain where a registry's password may be kept, and what is shown in their place."""
CONDA_RECORDS = ("conda-meta", "envs", "pkgs")
"""A conda installation's other environments, and download addresses that may hold a token."""
IN_MEMORY = {"/dev/shm": 1 << 30, "/var/tmp": 1 << 28}
"""Folders that start empty, with their sizes. /var/tmp is no link to /tmp, since Brabo's data may be mounted in it."""


def agent_folders(layout: Layout) -> dict[str, Path]:
    return {WORKSPACE: layout.workspace, HOME: layout.private / "home", "/tmp": layout.private / "tmp"}


def changeable_folders(layout: Layout) -> list[Path]:
    """The host's folders whose files a command may change. A layer's are changed as copies, which keep their owner."""
    beneath = [*_beneath(layout, "workspace"), *_beneath(layout, "home")]
    return [*agent_folders(layout).values(), *layout.writable.values(), *beneath]


def _beneath(layout: Layout, part: str) -> list[Path]:
    """The folders that lie beneath the sandbox's workspace or home, the lowest first."""
    return [layer / part for layer in (layout.layer, layout.caches) if layer]


def further_folders(layout: Layout) -> dict[str, str]:
    return {name: f"{OWN}/{name.lower()}" for name in layout.writable}


class Mounts:
    """Holds the descriptors from which bubblewrap reads generated files, until `opened` closes."""

    def __init__(self, layout: Layout, opened: ExitStack) -> None:
        self.options: list[str | Path] = []
        self.descriptors: list[int] = []
        self._opened = opened
        self._sealed = ["/dev", "/"]
        self._own = toolchains.own_folders()
        tools = _toolchain_folders()
        self._system()
        self._writable(layout)
        self._shield(layout.private / "tmp", [*tools, *layout.read_only])
        # Outer folders first, since one toolchain may lie in a hidden part of another, as conda's environments do.
        for folder in sorted({Path("/usr"), Path("/usr/local"), Path("/etc/maven"), *tools}):
            if folder in tools:
                self._read_only([folder])
            self._hide(folder)
        self._read_only(list(layout.read_only))
        self._locales()
        for target in self._sealed:
            self.options += ["--remount-ro", target]

    def _system(self) -> None:
        self._open_to_all(Path("/etc/ssl"), Path(HOME).parent, RUNNER, Path(LAST_IN_PATH), Path("/var"))
        for folder in (Path("/", name) for name in SYSTEM):
            linked = folder.is_symlink()
            self.options += ["--symlink", folder.readlink(), folder] if linked else ["--ro-bind-try", folder, folder]
        for found in (found for pattern in ETC for found in Path("/etc").glob(pattern)):
            self.options += ["--ro-bind-try", found, found]
        self.options += ["--proc", "/proc", "--dev", "/dev"]
        for target, size in IN_MEMORY.items():
            self.options += ["--perms", "1777", "--size", str(size), "--tmpfs", target]
        for target, text in GENERATED.items():
            self._file(target, text, "--file")
        python = toolchains.which("python3") or toolchains.PYTHON
        for link, source in {**LINKS, f"{LAST_IN_PATH}/python": python}.items():
            self.options += ["--symlink", source, link]

    def _locales(self) -> None:
        """Adds Brabo's own to the machine's. This comes after the toolchains, since one of them may be all of /usr."""
        if usual := locales.built():
            self._cover(locales.FOLDER)
            for name, source in {**{one.name: one for one in locales.FOLDER.iterdir()}, locales.USUAL: usual}.items():
                self.options += ["--ro-bind-try", source, locales.FOLDER / name]

    def _writable(self, layout: Layout) -> None:
        for number, (target, source) in enumerate(agent_folders(layout).items()):
            lower = _beneath(layout, "workspace" if target == WORKSPACE else "home")
            if lower and target != "/tmp":
                # The folder itself is the upper layer, so it holds all that changes, and the source can be renamed.
                (work := layout.private / f"work-{number}").mkdir(exist_ok=True)
                for folder in lower:
                    self.options += ["--overlay-src", folder]
                self.options += ["--overlay", source, work, target]
            else:
                self.options += ["--bind", source, target]
        for name, target in further_folders(layout).items():
            self.options += ["--bind", layout.writable[name], target]

    def _shield(self, temporary: Path, targets: list[Path]) -> None:
        """Covers the folders of /tmp that hold a mount.

        bubblewrap follows links as it makes a mount point, so none is made along a path that the agent controls.
        """
        for name in {target.parts[2] for target in targets if target.is_relative_to("/tmp")}:
            temporary.chmod(0o700)
            point = temporary / name
            if point.is_symlink() or not point.is_dir():
                folders.remove(point)
                point.mkdir(exist_ok=True)
            self._cover(Path("/tmp", name))

    def _read_only(self, sources: list[Path]) -> None:
        for source in sources:
            if _clashes(source):
                raise InfraFailure(f"The sandbox keeps its own files at {source}. Set BRABO_HOME to another folder.")
            self._open_to_all(source.parent)
            self.options += ["--ro-bind", source, source]

    def _open_to_all(self, *parents: Path) -> None:
        """Makes folders for all users. One that bubblewrap makes on the way to a mount is its own user's alone."""
        for parent in parents:
            self.options += ["--dir", parent]

    def _hide(self, shown: Path) -> None:
        real = shown.resolve()
        hidden = [shown / own.relative_to(real) for own in self._own if own.is_relative_to(real)]
        if (shown / "conda-meta").is_dir():
            hidden += [shown / name for name in CONDA_RECORDS]
        # What a link leads to is either hidden in its own right or not mounted.
        for folder in sorted(hidden):
            if folder.is_dir() and not folder.is_symlink():
                self._cover(folder)
        for name, blank in CREDENTIALS.items():
            if (file := real / name).is_file() and file.resolve() == file:
                self._file(str(shown / name), blank, "--ro-bind-data")

    def _cover(self, folder: Path) -> None:
        self.options += ["--tmpfs", folder]
        self._sealed.insert(0, str(folder))

    def _file(self, target: str, text: str, option: str) -> None:
        """`--file` writes into the root, which is sealed afterwards. Only a mount, which costs more, covers a file."""
        source = self._opened.enter_context(isolation.descriptor_of(text.encode()))
        self.descriptors.append(source)
        self.options += ["--perms", "0644", option, str(source), target]


def _toolchain_folders() -> list[Path]:
    """The toolchains' folders. One behind a link is mounted under both names, unless /usr already shows the link."""
    named = toolchains.find().folders
    both = {*(folder for folder in named if not folder.is_relative_to("/usr")), *(folder.resolve() for folder in named)}
    return [folder for folder in both if not _clashes(folder)]


def _clashes(folder: Path) -> bool:
    return folder.is_relative_to(WORKSPACE) or folder.is_relative_to(HOME)
