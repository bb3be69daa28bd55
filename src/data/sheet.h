// Many small pictures on one grey sheet. Levels run from 0, black, to 1.
#pragma once

#include "core/matrix.h"
#include "data/data_settings.h"

namespace helmholtz {

enum class Shading {
  by_range,    // from the sheet's least value to its greatest
  about_zero,  // each picture by its own largest size, with zero as middle grey
};

// An example that is no image is a strip, wrapped if it is long.
ImageShape shape_to_draw(ImageShape image, size_t width);

// Each row of `pictures` is one. With `across` 0, a few strips lie one under another, and anything
// else makes a sheet somewhat wider than high.
Matrix draw_sheet(ConstView pictures, ImageShape image, Shading shading, size_t across = 0);

// Lays pictures that are already shaded side by side, each pixel `zoom` times as large.
Matrix lay_out(ConstView pictures, ImageShape shape, size_t across, size_t zoom, float background);

}  // namespace helmholtz
