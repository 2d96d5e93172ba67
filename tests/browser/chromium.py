"""How tests and benchmarks launch Chromium."""

import shutil

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
# Chromium renders two address-bar popups for every context, though it is headless. Only the last such flag counts, so
# this one repeats those of Playwright's own that bear on a local app.
FEATURES_OFF = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,AimEnabled,AvoidUnnecessaryBeforeUnloadCheckSync,"
    "DestroyProfileOnBrowserClose,HttpsUpgrades,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,"
    "OptimizationHints,PaintHolding,PreconnectToSearch,ThirdPartyStoragePartitioning"
)
VIEWPORT = {"width": 1440, "height": 900}


def launch_options() -> dict:
    """The Chromium on PATH if there is one, or else Playwright's own."""
    found = shutil.which("chromium") or shutil.which("chromium-browser")
    return {"args": [*QUIET, f"--disable-features={FEATURES_OFF}"], "executable_path": found}
