#include "data/dataset.h"

#include "core/error.h"
#include "core/text.h"
#include "math/random.h"

namespace helmholtz {

RowSplit split_rows(size_t rows, bool hold_out, uint64_t data_seed) {
  if (hold_out && rows < 2) refuse("one row cannot serve for both training and validation");
  const std::vector<uint32_t> order = permutation(rows, {data_seed, Purpose::split, 0, 0});
  const auto cut = order.begin() + ptrdiff_t(hold_out ? std::max<size_t>(rows / 10, 1) : 0);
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
  if (range.total == 1 && range.count == 1) {
    shards.push_back(std::move(train));
    return shards;
  }
  for (const std::vector<uint32_t>& rows : deal_rows(count_from(0, train.count()), range))
    shards.push_back(select_rows(train, rows));
  return shards;
}

}  // namespace helmholtz
