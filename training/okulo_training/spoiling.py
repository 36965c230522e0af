"""Spoils a good photograph in a known way, and says what the gate should then answer."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from okulo_training import degrade, veils
from okulo_training.targets import fault_targets
from okulo_training.veils import Veil
from okulo_vision.outputs import FAULTS, PARTS
from okulo_vision.photo import Pixels

type Targets = dict[str, float]

# The fault that a field worker is told of, and the strengths between which an image goes from gradable to not.
EVEN_FAULTS: tuple[tuple[degrade.Degradation, str, tuple[float, float]], ...] = (
    (degrade.blur, "blurred", (0.18, 0.33)),
    (degrade.blur, "blurred", (0.18, 0.33)),
    (degrade.haze, "blurred", (0.5, 0.72)),
    (degrade.darkness, "dark", (0.33, 0.55)),
    (degrade.darkness, "dark", (0.33, 0.55)),
    (degrade.overexposure, "glare", (0.42, 0.62)),
)
VEILS = (
    (veils.flare, "glare"),
    (veils.flare, "glare"),
    (veils.flare, "glare"),
    (veils.bright_spot, "glare"),
    (veils.shadow, "dark"),
    (veils.eyelid, "dark"),
    (veils.blood, "blurred"),
)
VEIL_CHANCE = 0.65
SMALL_PUPIL_CHANCE = 0.2
# A handheld camera's poor images are soft as well, and that is not what is wrong with them.
SOFTNESS_CHANCE = 0.5
# How much of each part a veil covers when it starts to hide it, and when it has. Pale light hides more than shade.
HIDES_MACULA = {"glare": (0.15, 0.4), "dark": (0.45, 0.75), "blurred": (0.45, 0.7)}
HIDES_DISC = (0.45, 0.75)
HIDES_FIELD = (0.22, 0.42)
MACULA_REACH = 0.09
DISC_REACH = 0.06
# How far from the field's centre each part starts to leave the view, and has left it, as shares of the side.
MACULA_IN_VIEW = (0.39, 0.47)
DISC_IN_VIEW = (0.47, 0.55)
DISC_CENTRED = 0.15


def spoil(rgb: Pixels, landmarks: NDArray[np.float64], rng: Generator) -> tuple[Pixels, Targets]:
    """Applies one fault, from slight to ruinous. Unknown landmarks are NaN, and then the fault covers all alike."""
    if not np.isnan(landmarks).any() and rng.random() < VEIL_CHANCE:
        rgb, targets = _veil(rgb, landmarks, rng)
    else:
        degradation, fault, limits = EVEN_FAULTS[rng.integers(len(EVEN_FAULTS))]
        strength = rng.uniform(limits[0], 1)
        rgb = degradation(rgb, strength, rng)
        targets = dict.fromkeys(("gradable", *PARTS), _falling(strength, limits)) | fault_targets(fault)
    if targets["gradable"] < 0.5 and rng.random() < SOFTNESS_CHANCE:
        rgb = degrade.blur(rgb, rng.uniform(0, 0.25), rng)
        rgb = degrade.haze(rgb, rng.uniform(0, 0.3), rng)
    return rgb, targets


def _veil(rgb: Pixels, landmarks: NDArray[np.float64], rng: Generator) -> tuple[Pixels, Targets]:
    disc, fovea = landmarks
    strength = rng.uniform(0.1, 1)
    if rng.random() < SMALL_PUPIL_CHANCE:
        fault = "dark"
        veil = veils.small_pupil(rgb, fovea, strength, rng)
    else:
        make, fault = VEILS[rng.integers(len(VEILS))]
        veil = make(rgb, strength, rng)
    if fault == "glare" and rng.random() < 0.5:
        # A camera that meters the glare leaves the retina dim.
        rgb = degrade.darkness(rgb, rng.uniform(0, 0.22), rng)
    return veil.over(rgb), _what_shows(veil, fault, disc, fovea) | fault_targets(fault)


def _what_shows(veil: Veil, fault: str, disc: NDArray[np.float64], fovea: NDArray[np.float64]) -> Targets:
    field = _falling(
        float(veil.cover[degrade.circle_mask(len(veil.cover), len(veil.cover) // 2) > 0].mean()), HIDES_FIELD
    )
    # The macula's arcades are where most disease is, so they must show too.
    macula = min(field, _falling(veil.cover_around(fovea, MACULA_REACH), HIDES_MACULA[fault]))
    shows_disc = _falling(veil.cover_around(disc, DISC_REACH), HIDES_DISC)
    return {"gradable": min(macula, shows_disc), "macula": macula, "disc": shows_disc}


def aim_badly(square: Pixels, landmarks: NDArray[np.float64], rng: Generator) -> tuple[Pixels, Targets]:
    """Crops a cached square to what a narrower camera sees when it is aimed anywhere, which may be the right place."""
    share = rng.uniform(0.42, 0.72)
    angle = rng.uniform(0, 2 * np.pi)
    centre = 0.5 + (1 - share) / 2 * np.sqrt(rng.random()) * np.array([np.cos(angle), np.sin(angle)])
    side = int(share * len(square))
    left, top = ((centre - share / 2) * len(square)).astype(int)
    part = square[top : top + side, left : left + side].copy()
    part[..., 3] &= degrade.circle_mask(side, side // 2)
    to_disc, to_fovea = np.linalg.norm(landmarks - centre, axis=1) / share
    shows = {"macula": _falling(to_fovea, MACULA_IN_VIEW), "disc": _falling(to_disc, DISC_IN_VIEW)}
    targets = {"fundus": 1.0, "oct": 0.0, "gradable": min(shows.values())} | shows
    return part, targets | fault_targets("off_centre")


def macula_in_view(landmarks: NDArray[np.float64]) -> float:
    """Says whether a whole field takes in the macula. A good photograph that is centred on the disc may not."""
    to_disc, to_fovea = np.linalg.norm(landmarks - 0.5, axis=1)
    if np.isnan(to_fovea):
        return 0.0 if to_disc < DISC_CENTRED else 1.0
    return _falling(to_fovea, MACULA_IN_VIEW)


def with_reflections(targets: Targets) -> Targets:
    """Returns the answers for a picture once a lens's reflections lie over its middle."""
    if not targets["fundus"]:
        return targets
    is_sound = targets.get("gradable", 0) > 0.5
    faults = fault_targets("glare") if is_sound else {name: targets[name] for name in FAULTS if name in targets}
    return {"fundus": 1.0, "oct": 0.0} | ({} if is_sound else {"gradable": 0.0, "macula": 0.0}) | faults


def _falling(value: float, limits: tuple[float, float]) -> float:
    return float(np.interp(value, limits, (1, 0)))
