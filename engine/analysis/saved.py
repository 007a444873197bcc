"""A whole analysis as one file. docs/sharing.md has the format."""

from dataclasses import replace

import msgspec

from ..archive import ArchiveFormat, InvalidArchiveError
from ..reading.source import Source, read_bytes, source_name
from .door import Analysis
from .migration import from_version_1
from .records import DataRecord, SettingsRecord
from .resolving import resolve_design
from .versions import software

FORMAT = ArchiveFormat("ArrayLab analysis", 2, "analysis.json", "a saved ArrayLab analysis")


class _Manifest(msgspec.Struct):
    software: str
    settings: SettingsRecord
    data: DataRecord
    new_samples: DataRecord | None
    other_studies: tuple[DataRecord, ...] = ()


def save_analysis(analysis: Analysis) -> bytes:
    """The content of the file. It spells out every setting, so that it does not depend on the defaults."""
    data, new, others = analysis.data, analysis.new_samples, analysis.other_studies
    design, _ = resolve_design(analysis.settings.design, data)
    manifest = _Manifest(
        software=software(),
        settings=SettingsRecord.of(replace(analysis.settings, design=design)),
        data=DataRecord.of(data),
        new_samples=DataRecord.of(new) if new else None,
        other_studies=tuple(map(DataRecord.of, others)),
    )
    parts = {"data": data, "new_samples": new, **{f"study{number}": own for number, own in enumerate(others, 1)}}
    arrays = {name: part.values.to_numpy("<f8") for name, part in parts.items() if part}
    return FORMAT.write(msgspec.structs.asdict(manifest), arrays)


def open_analysis(source: Source) -> Analysis:
    """Read a path or an upload that `save_analysis` wrote, in this release or an earlier one.

    Raises:
        InputError: if the file is of another kind, damaged, too large, or from a newer ArrayLab.
    """
    with FORMAT.open(source_name(source), read_bytes(source)) as archive:
        manifest = msgspec.json.decode(archive.manifest, type=_Manifest)
        data = manifest.data.read(archive, "data")
        settings = manifest.settings.read()
        if archive.version == 1:
            settings = from_version_1(settings, data)
        if resolve_design(settings.design, data)[1]:
            raise InvalidArchiveError("its validation names a column, class or sample that its data lacks")
        new = manifest.new_samples.read(archive, "new_samples") if manifest.new_samples else None
        others = (record.read(archive, f"study{number}") for number, record in enumerate(manifest.other_studies, 1))
        return Analysis(data, settings, new, tuple(others))
