#include "analysis/codec/bits_back.h"

#include "formats/checksum.h"
#include "formats/files.h"
#include "math/random.h"

namespace helmholtz {
namespace {

// Unit c's twist is the top bits of (c + 1) times the key. A key of 0 twists nothing.
uint32_t twist_of(uint32_t key, size_t unit) {
  return (key * uint32_t(unit + 1)) >> (32 - kChanceBits);
}

void push_layer(BitStack& stack, std::span<const int32_t> logits, uint32_t key,
                const Activity& layer) {
  for (size_t c = logits.size(); c-- > 0;)
    stack.push(get_bit(layer.bits.data(), c), chance_of(logits[c]), twist_of(key, c));
}

void pop_layer(BitStack& stack, std::span<const int32_t> logits, uint32_t key, Activity& layer) {
  for (size_t first = 0; first < logits.size(); first += kWordBits) {
    Word word = 0;
    for (size_t c = first; c < std::min(logits.size(), first + kWordBits); ++c) {
      word |= Word(stack.pop(chance_of(logits[c]), twist_of(key, c))) << (c - first);
    }
    layer.bits[first / kWordBits] = word;
  }
  list_active_units(layer);
}

uint32_t key_for(size_t row, size_t layer) {
  return Stream(0, Purpose::coding, uint32_t(layer), row).word();
}

}  // namespace

BitsBackCoder::BitsBackCoder(const Machine& machine)
    : decisions_(machine.decisions),
      generative_(machine.generative.begin(), machine.generative.end()),
      recognition_(machine.recognition.begin(), machine.recognition.end()),
      lateral_(machine.lateral.begin(), machine.lateral.end()),
      data_direction_(machine.data_direction) {
  for (const IntegerLayer& layer : generative_) layers_.emplace_back(layer.width());
  layers_.emplace_back(0);
}

uint32_t BitsBackCoder::fingerprint() const {
  auto sum = uint32_t(data_direction_ == Direction::backward);
  for (const auto* direction : {&generative_, &recognition_, &lateral_}) {
    for (const IntegerLayer& layer : *direction) {
      sum = checksum(bytes_of(layer.values()), checksum(std::to_string(layer.width()), sum));
    }
  }
  return sum;
}

// As unsigned numbers, whose sums wrap around like the other logits.
void BitsBackCoder::add_laterals_of(size_t layer, size_t unit) {
  const int32_t* weights = &lateral_[layer].values()[unit * padded(lateral_[layer].width())];
  add_lateral_row(unit, reinterpret_cast<const uint32_t*>(weights),
                  std::span(reinterpret_cast<uint32_t*>(logits_.data()), logits_.size()),
                  direction(layer));
}

void BitsBackCoder::sum_logits(size_t layer) {
  const std::span<const int32_t> logits = generative_[layer].logits(layers_[layer + 1]);
  logits_.assign(logits.begin(), logits.end());
  const Activity& units = layers_[layer];
  for (size_t i = 0; i < units.count && layer < lateral_.size(); ++i)
    add_laterals_of(layer, units.rows[i]);
}

void BitsBackCoder::push_unit(BitStack& stack, size_t layer, size_t unit) {
  stack.push(get_bit(layers_[layer].bits.data(), unit), chance_of(logits_[unit]), 0);
}

bool BitsBackCoder::pop_unit(BitStack& stack, size_t layer, size_t unit) {
  const bool on = stack.pop(chance_of(logits_[unit]), 0);
  set_bit(layers_[layer].bits.data(), unit, on);
  if (on && layer < lateral_.size()) add_laterals_of(layer, unit);
  return on;
}

void BitsBackCoder::push_generated(BitStack& stack, size_t layer) {
  if (layer >= lateral_.size())
    return push_layer(stack, generative_[layer].logits(layers_[layer + 1]), 0, layers_[layer]);
  sum_logits(layer);
  for (size_t turn = logits_.size(); turn-- > 0;)
    push_unit(stack, layer, in_turn(turn, logits_.size(), direction(layer)));
}

// A missing cell gives the later ones nothing, on both sides alike.
void BitsBackCoder::push_cells(BitStack& stack, const Word* counted) {
  sum_logits(0);
  for (size_t turn = decisions_->columns(); turn-- > 0;) {
    const size_t column = in_turn(turn, decisions_->columns(), data_direction_);
    for (size_t unit = decisions_->firsts[column + 1]; unit-- > decisions_->firsts[column];) {
      if (get_bit(counted, unit)) push_unit(stack, 0, unit);
    }
  }
}

void BitsBackCoder::pop_cells(BitStack& stack, const Word* modelled) {
  Activity& units = layers_[0];
  std::ranges::fill(units.bits, 0);
  units.count = 0;
  sum_logits(0);
  for (size_t turn = 0; turn < decisions_->columns(); ++turn) {
    const size_t column = in_turn(turn, decisions_->columns(), data_direction_);
    if (get_bit(modelled, column)) {
      decisions_->walk(column, [&](size_t unit) { return pop_unit(stack, 0, unit); });
    } else {
      decisions_->mark_gap(column, units.bits.data());
    }
  }
  list_active_units(units);
}

void BitsBackCoder::pop_generated(BitStack& stack, size_t layer) {
  const std::span<const int32_t> logits = generative_[layer].logits(layers_[layer + 1]);
  Activity& units = layers_[layer];
  if (layer >= lateral_.size()) return pop_layer(stack, logits, 0, units);
  logits_.assign(logits.begin(), logits.end());
  std::ranges::fill(units.bits, 0);
  for (size_t turn = 0; turn < units.units; ++turn)
    pop_unit(stack, layer, in_turn(turn, units.units, direction(layer)));
  list_active_units(units);
}

// The last row goes in first, so that the first comes out first.
std::vector<uint32_t> BitsBackCoder::encode(const DataRows& rows) {
  BitStack stack;
  for (size_t r = rows.states.rows; r-- > 0;) {
    std::ranges::copy(rows.states.row(r), layers_[0].bits.begin());
    list_active_units(layers_[0]);
    for (size_t l = 0; l < generative_.size(); ++l) {
      if (l < recognition_.size())
        pop_layer(stack, recognition_[l].logits(layers_[l]), key_for(r, l), layers_[l + 1]);
      if (l == 0 && rows.counted.rows > 0) {
        push_cells(stack, rows.counted[r]);
      } else {
        push_generated(stack, l);
      }
    }
  }
  return std::move(stack).message();
}

BitMatrix BitsBackCoder::decode(std::vector<uint32_t> message, size_t rows, ConstBits modelled) {
  BitStack stack(std::move(message));
  BitMatrix result(rows, width());
  for (size_t r = 0; r < rows; ++r) {
    for (size_t l = generative_.size(); l-- > 0;) {
      if (l == 0 && modelled.rows > 0) {
        pop_cells(stack, modelled[r]);
      } else {
        pop_generated(stack, l);
      }
      if (l < recognition_.size())
        push_layer(stack, recognition_[l].logits(layers_[l]), key_for(r, l), layers_[l + 1]);
    }
    std::ranges::copy(layers_[0].bits, result[r]);
  }
  return result;
}

}  // namespace helmholtz
