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

std::vector<Examples> deal_shards(Examples train, ShardRange range) {
  if (train.count() < range.total) {
    refuse("--shards {}: the data has only {}", range.total,
           counted(train.count(), "training row"));
  }
  std::vector<Examples> shards;
  if (range.total == 1) {
    shards.push_back(std::move(train));
    return shards;
  }
  for (size_t shard = range.first; shard < range.first + range.count; ++shard) {
    std::vector<uint32_t> rows;
    for (size_t r = shard; r < train.count(); r += range.total) rows.push_back(uint32_t(r));
    shards.push_back(select_rows(train, rows));
  }
  return shards;
}

}  // namespace helmholtz
