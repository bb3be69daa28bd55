#include "data/dataset.h"

#include "core/error.h"
#include "core/numbers.h"
#include "core/text.h"
#include "math/random.h"

namespace helmholtz {

RowSplit split_rows(size_t rows, double holdout, uint64_t data_seed) {
  if (holdout > 0 && rows < 2)
    refuse("one row cannot serve for both training and validation: give --valid, or --holdout 0");
  const std::vector<uint32_t> order = permutation(rows, {data_seed, Purpose::split, 0, 0});
  const auto held_out = size_t(double(rows) * holdout + 1e-6);
  const auto cut =
      order.begin() + ptrdiff_t(holdout > 0 ? std::clamp<size_t>(held_out, 1, rows - 1) : 0);
  return {{order.begin(), cut}, {cut, order.end()}};
}

std::vector<std::vector<uint32_t>> deal_rows(std::span<const uint32_t> rows, ShardRange range) {
  if (rows.size() < range.total) {
    refuse("--shards {}: the data has only {}", range.total, counted(rows.size(), "training row"));
  }
  std::vector<std::vector<uint32_t>> hands(range.count);
  for (size_t s = 0; s < range.count; ++s) {
    for (size_t r = range.first + s; r < rows.size(); r += range.total) hands[s].push_back(rows[r]);
  }
  return hands;
}

std::vector<Examples> deal_shards(Examples train, ShardRange range) {
  std::vector<Examples> shards;
  if (range.is_whole()) {
    shards.push_back(std::move(train));
    return shards;
  }
  for (const std::vector<uint32_t>& rows : deal_rows(count_from(0, train.count()), range))
    shards.push_back(select_rows(train, rows));
  return shards;
}

}  // namespace helmholtz
