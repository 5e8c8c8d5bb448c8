"""Loads GDAL, which the bundled rasterio holds, and opens local rasters with it."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...core.basics import workers
from ...core.basics.errors import KarstError

CACHE_BYTES = 64 << 20  # A small cache is enough, since each block is read only once.
SETTINGS = {
    "GDAL_CACHEMAX": CACHE_BYTES,
    "GDAL_DISABLE_READDIR_ON_OPEN": True,  # It then asks for companions only in lower and in upper case.
    "GDAL_GEOREF_SOURCES": "PAM,INTERNAL",  # `sidecars` reads world files, for every format alike.
    "GTIFF_REPORT_COMPD_CS": True,  # Else it leaves out the unit of the heights.
    "GTIFF_HONOUR_NEGATIVE_SCALEY": True,
}


@contextmanager
def session() -> Iterator[Any]:
    """Give the module rasterio, set up for Karst, and turn its errors into Karst's.

    A generator must not yield within the block, since the settings hold for the whole thread.
    """
    try:
        import rasterio
        import rasterio.warp
        from rasterio._err import CPLE_BaseError
    except (ImportError, OSError) as error:
        raise KarstError(
            f"it needs GDAL, which does not load on this system ({error}). PNG, EXR and RAW files do not"
        ) from error
    try:
        with rasterio.Env(GDAL_NUM_THREADS=workers.THREADS, **SETTINGS), warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            # Other programs set PROJ_LIB to a database of another version, in which no system is found.
            if database := rasterio.env.PROJDataFinder().search_wheel():
                rasterio.env.set_proj_data_search_path(database)
            yield rasterio
    except (rasterio.errors.RasterioError, rasterio.errors.CRSError, CPLE_BaseError, UnicodeError) as error:
        raise KarstError(f"it is damaged or cut short ({error.__cause__ or error})") from error


def open_raster(path: Path, drivers: Sequence[str]) -> Any:
    """Open a file with one of these drivers, and return rasterio's dataset."""
    with session() as rasterio:
        try:
            dataset = rasterio.io.DatasetReader(path, driver=list(drivers))
        except rasterio.errors.RasterioIOError as error:
            kind = path.suffix.removeprefix(".").upper()
            other_cause = ", or has no .hdr beside it" if "EHdr" in drivers else ""
            raise KarstError(f"it is no {kind} file, or is cut short{other_cause}") from error
        try:
            _check_companions(path, dataset)
        except KarstError:
            dataset.close()
            raise
    return dataset


def _check_companions(path: Path, dataset: Any) -> None:
    """Refuse a mask or an overview that is no TIFF, since GDAL would open it with any of its drivers."""
    if dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS"):
        raise KarstError("it refers to another file for its overviews, which Karst does not follow")
    for suffix in ("msk", "MSK", "ovr", "OVR"):
        if (beside := path.with_name(f"{path.name}.{suffix}")).exists():
            try:
                open_raster(beside, ["GTiff"]).close()
            except KarstError as error:
                raise KarstError(f"'{beside.name}' beside it is no plain TIFF. Move that away") from error
