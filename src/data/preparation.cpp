#include "data/preparation.h"

#include <cmath>

#include "core/error.h"

namespace helmholtz {
namespace {

constexpr size_t kSampleRows = 10'000;

void check_grey_levels(const Examples& grey, const DataSettings& data) {
  for (size_t r = 0; r < grey.count() && data.binarize != Binarize::threshold; ++r) {
    // Held-out rows may go a little past the training rows' white, but not onto another scale.
    const auto [least, most] = std::ranges::minmax(grey.values.view().row(r));
    if (least < 0 || most > 2 * data.white) {
      refuse("--binarize cannot take {} as a probability where --white is {}",
             least < 0 ? least : most, data.white);
    }
  }
}

}  // namespace

void settle_grey_levels(DataSettings& data, const Examples& train) {
  if (data.binarize == Binarize::threshold && !std::isnan(data.threshold)) return;
  if (data.white == 0) {
    data.white = std::ranges::max(train.values.view().with_padding());
    if (data.white <= 0) refuse("the training data has no value above 0, so give --white");
  }
  if (std::isnan(data.threshold)) data.threshold = data.white / 2;
}

Examples to_model_values(const Examples& rows, const DataSettings& data, const Whitening& whitening,
                         uint32_t split) {
  if (whitening.matrix.cols() > 0) return {.values = whiten(whitening, rows.values)};
  if (data.binarize == Binarize::none || rows.binary()) return rows;
  check_grey_levels(rows, data);
  const bool fixed = data.binarize == Binarize::afresh && split > 0;
  return binarize(rows, data, fixed ? Binarize::once : data.binarize, split);
}

void prepare_binary_rows(const Examples& rows, const RowSplit& split, DataSettings& own,
                         Dataset& data) {
  Examples train = select_rows(rows, split.train);
  if (own.binarize != Binarize::none) {
    settle_grey_levels(own, train);
    train = to_model_values(train, own, {}, 0);
  }
  data.means = column_means(train);
  if (train.binary()) data.sample = slice_rows(train, 0, kSampleRows);
  data.shards = deal_shards(std::move(train), data.range);
}

void prepare_real_rows(ConstView rows, const RowSplit& split, DataSettings& own, Dataset& data) {
  if (data.whitening.matrix.cols() == 0) {
    std::vector<bool> held_out(rows.rows);
    for (const uint32_t r : split.valid) held_out[r] = true;
    ChosenRows in_order{rows, count_from(0, rows.rows)};
    std::erase_if(in_order.numbers, [&](uint32_t r) { return held_out[r]; });
    if (own.dimensions == 0 && is_photographs(own.train)) own.dimensions = data.width * 7 / 10;
    data.whitening = fit_whitening(in_order, own.dimensions, own.contrast);
  }
  own.dimensions = data.whitening.matrix.cols();
  for (std::vector<uint32_t>& numbers : deal_rows(split.train, data.range)) {
    data.shards.push_back({.values = whiten(data.whitening, {rows, std::move(numbers)},
                                            Matrix::unpadded(own.dimensions))});
  }
  const auto first = std::span(split.train).first(std::min(kSampleRows, split.train.size()));
  data.sample.values = data.range.total == 1 && data.range.count == 1
                           ? Matrix(data.shards[0].values.view().slice(0, first.size()))
                           : whiten(data.whitening, {rows, {first.begin(), first.end()}});
}

}  // namespace helmholtz
