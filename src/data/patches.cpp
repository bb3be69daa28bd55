#include "data/patches.h"

#include <cmath>
#include <numeric>

#include "core/error.h"
#include "math/dense.h"

namespace helmholtz {
namespace {

// Each new row is the mean of the old ones that it covers, wholly or in part.
Matrix fewer_rows(ConstView image, size_t rows) {
  Matrix result(rows, image.cols);
  const double span = double(image.rows) / double(rows);
  for (size_t r = 0; r < rows; ++r) {
    const double from = double(r) * span;
    for (auto old = size_t(from); old < image.rows && double(old) < from + span; ++old) {
      const auto share =
          float((std::min(double(old + 1), from + span) - std::max(double(old), from)) / span);
      for (size_t c = 0; c < image.cols; ++c) result[r][c] += share * image[old][c];
    }
  }
  return result;
}

}  // namespace

Matrix scale_down(ConstView image, size_t max_side) {
  const double factor = std::min(1.0, double(max_side) / double(std::max(image.rows, image.cols)));
  const auto scaled = [&](size_t side) {
    return std::max<size_t>(1, std::lround(double(side) * factor));
  };
  return transpose(
      fewer_rows(transpose(fewer_rows(image, scaled(image.rows))), scaled(image.cols)));
}

PatchCutter::PatchCutter(const Plan& plan, const Stream& stream) : plan_(plan), stream_(stream) {
  patches.image = held_out.image = {plan.size, plan.size};
  patches.values.reshape(0, plan.size * plan.size);
  patches.values.reserve(plan.patches);
}

bool PatchCutter::sets_next_tile_aside() {
  if (tiles_seen_ > 0 && tiles_seen_ % 5 == 0) chosen_in_five_ = stream_.below(5);
  return tiles_seen_++ % 5 == chosen_in_five_ && plan_.held_out > 0;
}

void PatchCutter::take(ConstView photograph, size_t top, size_t left, Examples& into) {
  const size_t size = plan_.size;
  into.values.reshape(into.count() + 1, size * size);
  const std::span<float> patch = into.values.view().row(into.count() - 1);
  if (plan_.centred) stream_.fill_uniform({patch.data(), padded(patch.size())});
  std::fill(patch.data() + patch.size(), patch.data() + padded(patch.size()), 0.0F);
  for (size_t y = 0; y < size; ++y) {
    for (size_t x = 0; x < size; ++x) patch[y * size + x] += photograph[top + y][left + x];
  }
  if (!plan_.centred) return;
  const auto mean = float(std::reduce(patch.begin(), patch.end(), 0.0) / double(patch.size()));
  for (float& level : patch) level -= mean;
}

void PatchCutter::cut(ConstView photograph) {
  const size_t size = plan_.size;
  if (std::min(photograph.rows, photograph.cols) < size) {
    refuse("its {} x {} pixels cannot hold a patch of {}", photograph.cols, photograph.rows, size);
  }
  // The last tile of a row or column takes what is left over.
  const size_t tile = 4 * size;
  const size_t down = std::max<size_t>(1, photograph.rows / tile);
  const size_t across = std::max<size_t>(1, photograph.cols / tile);
  std::vector<char> aside(down * across);
  for (char& flag : aside) flag = sets_next_tile_aside() ? 1 : 0;
  const auto is_aside = [&](size_t y, size_t x) {
    return aside[std::min(y / tile, down - 1) * across + std::min(x / tile, across - 1)];
  };

  ++photographs_seen_;
  const auto fill = [&](Examples& into, size_t total, char wanted) {
    if (std::ranges::count(aside, wanted) == 0) return;
    while (into.count() < total * photographs_seen_ / plan_.photographs) {
      const size_t top = stream_.below(uint32_t(photograph.rows - size + 1));
      const size_t left = stream_.below(uint32_t(photograph.cols - size + 1));
      const size_t bottom = top + size - 1;
      const size_t right = left + size - 1;
      if (is_aside(top, left) == wanted && is_aside(top, right) == wanted &&
          is_aside(bottom, left) == wanted && is_aside(bottom, right) == wanted) {
        take(photograph, top, left, into);
      }
    }
  };
  fill(patches, plan_.patches, 0);
  fill(held_out, plan_.held_out, 1);
}

}  // namespace helmholtz
