"""Degrees to metres and back, anywhere on the globe.

A point on a plane is a complex number, `east + north * 1j` in metres, so that points add, scale
and measure (`abs`) like the numbers of a one-dimensional signal.
"""

from math import atan2, cos, degrees, hypot, radians, sin

from edge_agent.repair.sample import Position

EARTH_RADIUS_M = 6_371_008.8  # The mean radius. The ellipsoid differs by under 0.6%.


class Plane:
    """The azimuthal equidistant map around `origin`. It has no seam at the date line or a pole.

    Distances from the origin are exact. Others are good to 1 part in 20,000 within 100 km of it.

    >>> plane = Plane((0.0, 179.9995))
    >>> round(plane.point((0.0, -179.9995)).real, 1)
    111.2
    >>> round(plane.position(111.2 + 0j)[1], 4)
    -179.9995
    """

    __slots__ = ("_cos", "_lon", "_sin")

    def __init__(self, origin: Position) -> None:
        lat, self._lon = radians(origin[0]), origin[1]
        self._sin, self._cos = sin(lat), cos(lat)

    def point(self, position: Position) -> complex:
        lat, lon = radians(position[0]), radians(position[1] - self._lon)
        axial, radial = sin(lat), cos(lat)
        east, outward = radial * sin(lon), radial * cos(lon)
        north = self._cos * axial - self._sin * outward
        up = self._sin * axial + self._cos * outward
        aside = hypot(east, north)
        arc_m = EARTH_RADIUS_M * atan2(aside, up)
        return complex(east, north) * (arc_m / aside) if aside else complex(arc_m)

    def position(self, point: complex) -> Position:
        arc = abs(point) / EARTH_RADIUS_M
        aside = point * (sin(arc) / abs(point)) if arc else 0j
        axial = self._sin * cos(arc) + self._cos * aside.imag
        outward = self._cos * cos(arc) - self._sin * aside.imag
        lat = degrees(atan2(axial, hypot(aside.real, outward)))
        lon = self._lon + degrees(atan2(aside.real, outward))
        return lat, (lon + 180) % 360 - 180


def distance_m(a: Position, b: Position) -> float:
    """The great-circle distance between two positions.

    >>> round(distance_m((48.0, -5.0), (48.001, -5.0)), 1)
    111.2
    """
    return abs(Plane(a).point(b))
