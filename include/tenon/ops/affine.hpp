// Points of an image, and affine maps between them.
#pragma once

#include <cmath>

#include "tenon/base/error.hpp"
#include "tenon/base/float_mode.hpp"
#include "tenon/base/numeric.hpp"

namespace tenon {

/// A place in an image, in pixels.
struct Point {
  float x = 0;  ///< to the right
  float y = 0;  ///< downwards
};

/// Takes (x, y) to (xx x + xy y + x0, yx x + yy y + y0). The six are in the order of OpenCV's 2 by 3 matrices.
struct Affine {
  double xx = 1;  ///< how far x moves for each step in x
  double xy = 0;  ///< and for each step in y
  double x0 = 0;  ///< the x that the origin goes to
  double yx = 0;  ///< how far y moves for each step in x
  double yy = 1;  ///< and for each step in y
  double y0 = 0;  ///< the y that the origin goes to

  /// Turns clockwise, as seen on a screen, and enlarges by `scale`, both around `center`.
  TENON_LAZY static Affine rotation(Point center, double radians, double scale = 1) {
    const detail::FloatMode mode;
    const double cosine = scale * std::cos(radians), sine = scale * std::sin(radians), x = center.x, y = center.y;
    return {cosine, -sine, x - cosine * x + sine * y, sine, cosine, y - sine * x - cosine * y};
  }

  /// Where a point goes.
  Point operator()(Point point) const {
    const detail::FloatMode mode;
    return {static_cast<float>(xx * point.x + xy * point.y + x0), static_cast<float>(yx * point.x + yy * point.y + y0)};
  }

  /// `second` after `first`.
  friend Affine operator*(const Affine& second, const Affine& first) {
    const detail::FloatMode mode;
    const Affine &a = second, &b = first;
    return {a.xx * b.xx + a.xy * b.yx, a.xx * b.xy + a.xy * b.yy, a.xx * b.x0 + a.xy * b.y0 + a.x0,
            a.yx * b.xx + a.yy * b.yx, a.yx * b.xy + a.yy * b.yy, a.yx * b.x0 + a.yy * b.y0 + a.y0};
  }

  /// The way back. A map that flattens the plane has none, which is an Error.
  TENON_LAZY Affine inverse() const {
    const detail::FloatMode mode;
    const double area = xx * yy - xy * yx;
    const Affine back{yy / area,  -xy / area, (xy * y0 - yy * x0) / area,
                      -yx / area, xx / area,  (yx * x0 - xx * y0) / area};
    if (area == 0 || !detail::is_finite(area) ||
        !detail::is_finite(back.xx + back.xy + back.x0 + back.yx + back.yy + back.y0))
      detail::fail("the affine map [", xx, ' ', xy, ' ', x0, "; ", yx, ' ', yy, ' ', y0,
                   "] has no inverse: its numbers must be finite, and its two rows must not be parallel");
    return back;
  }
};

}  // namespace tenon
