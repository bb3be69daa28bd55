#include "data/batches.h"

#include "data/binarization.h"

namespace helmholtz {

Batches::Batches(const Dataset& data, size_t shard, uint64_t seed)
    : seed_(seed), shard_(uint32_t(shard)), uniforms_(padded(data.width)) {
  if (data.settings.train == kBars) {
    generator_.emplace(data.settings.bars, data.settings.seed);
  } else {
    rows_ = &data.shards[shard - data.range.first];
  }
}

size_t Batches::row_at(uint64_t position) {
  if (position - epoch_start_ >= order_.size()) {
    const uint64_t epoch = position / rows_->count();
    epoch_start_ = epoch * rows_->count();
    order_ = permutation(rows_->count(), {seed_, Purpose::shuffle, shard_, epoch});
  }
  const size_t index = position - epoch_start_;
  const uint32_t coming = order_[std::min(index + 6, order_.size() - 1)];
  if (rows_->binary()) {
    prefetch(rows_->bits.view().row(coming));
  } else {
    prefetch(rows_->values.view().row(coming));
  }
  return order_[index];
}

void Batches::fill(uint64_t position, Stream& stream, const Bits& out) {
  for (size_t r = 0; r < out.rows; ++r) {
    if (generator_) {
      generator_->draw(stream, out[r]);
    } else if (rows_->binary()) {
      std::ranges::copy(rows_->bits.view().row(row_at(position + r)), out[r]);
    } else {
      draw_bits(rows_->values.view().row(row_at(position + r)), stream, uniforms_, out[r]);
    }
  }
}

void Batches::fill(uint64_t position, Stream& stream, BitMatrix& states, BitMatrix& counted) {
  counted.reshape(has_counted_units() ? states.rows() : 0, states.cols());
  if (!has_counted_units()) return fill(position, stream, states);
  for (size_t r = 0; r < states.rows(); ++r) {
    const size_t row = row_at(position + r);
    std::ranges::copy(rows_->bits.view().row(row), states[r]);
    std::ranges::copy(rows_->counted.view().row(row), counted[r]);
  }
}

void Batches::fill(uint64_t position, View out) {
  for (size_t r = 0; r < out.rows; ++r) {
    std::copy_n(rows_->values[row_at(position + r)], out.cols, out[r]);
  }
}

}  // namespace helmholtz
