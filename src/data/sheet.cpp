#include "data/sheet.h"

#include <cmath>

namespace helmholtz {

ImageShape shape_to_draw(ImageShape image, size_t width) {
  if (image.height > 0) return image;
  const size_t lines = divide_up(width, 128);
  return {lines, divide_up(width, lines)};
}

Matrix lay_out(ConstView pictures, ImageShape shape, size_t across, size_t zoom, float background) {
  const size_t gap = shape.height == 1 ? 1 : 6;
  const size_t high = shape.height * zoom + gap;
  const size_t wide = shape.width * zoom + gap;
  across = std::min(across, pictures.rows);
  Matrix sheet(divide_up(pictures.rows, across) * high + gap, across * wide + gap);
  for (size_t y = 0; y < sheet.rows(); ++y) std::ranges::fill(sheet.view().row(y), background);
  for (size_t p = 0; p < pictures.rows; ++p) {
    for (size_t i = 0; i < pictures.cols; ++i) {
      const size_t top = gap + p / across * high + i / shape.width * zoom;
      const size_t left = gap + p % across * wide + i % shape.width * zoom;
      for (size_t y = top; y < top + zoom; ++y) std::fill_n(sheet[y] + left, zoom, pictures[p][i]);
    }
  }
  return sheet;
}

Matrix draw_sheet(ConstView pictures, ImageShape image, Shading shading, size_t across) {
  Matrix shaded(pictures);
  const auto [least, most] = std::ranges::minmax(without_padding(pictures));
  for (size_t p = 0; p < pictures.rows; ++p) {
    const std::span<float> picture = shaded.view().row(p);
    const auto [low, high] = std::ranges::minmax(picture);
    const float size = std::max(-low, high);
    const float black = shading == Shading::about_zero ? -size : std::min(least, 0.0F);
    const float white = shading == Shading::about_zero ? size : most;
    const float flat = shading == Shading::about_zero ? 0.5F : 0;
    for (float& value : picture) value = white > black ? (value - black) / (white - black) : flat;
  }
  const ImageShape shape = shape_to_draw(image, pictures.cols);
  if (across == 0) {
    const double aspect = double(shape.height + 1) / double(shape.width + 1);
    across = image.height == 0 && pictures.rows <= 200
                 ? 1
                 : std::max<size_t>(1, std::lround(std::sqrt(3 * double(pictures.rows) * aspect)));
  }
  const size_t zoom =
      std::clamp<size_t>(860 / (std::min(across, pictures.rows) * shape.width), 2, 8);
  return lay_out(shaded, shape, across, zoom, 0.7F);
}

}  // namespace helmholtz
