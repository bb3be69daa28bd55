#include "analysis/codec/bits_back.h"

#include "formats/checksum.h"
#include "formats/files.h"
#include "math/random.h"
#include "models/helmholtz/laterals.h"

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
    : generative_(machine.generative.begin(), machine.generative.end()),
      recognition_(machine.recognition.begin(), machine.recognition.end()),
      lateral_(machine.lateral) {
  for (const IntegerLayer& layer : generative_) layers_.emplace_back(layer.width());
  layers_.emplace_back(0);
}

uint32_t BitsBackCoder::fingerprint() const {
  uint32_t sum = 0;
  for (const auto* direction : {&generative_, &recognition_}) {
    for (const IntegerLayer& layer : *direction) {
      sum = checksum(bytes_of(layer.values()), checksum(std::to_string(layer.width()), sum));
    }
  }
  return lateral_.width() == 0 ? sum : checksum(bytes_of(lateral_.values()), sum);
}

// As unsigned numbers, whose sums wrap around like the other logits.
void BitsBackCoder::add_laterals_of(size_t unit) {
  add_lateral_row(
      unit, reinterpret_cast<const uint32_t*>(&lateral_.values()[unit * padded(lateral_.width())]),
      std::span(reinterpret_cast<uint32_t*>(data_logits_.data()), width()));
}

void BitsBackCoder::push_generated(BitStack& stack, size_t layer) {
  const std::span<const int32_t> logits = generative_[layer].logits(layers_[layer + 1]);
  if (layer > 0 || lateral_.width() == 0) return push_layer(stack, logits, 0, layers_[layer]);
  data_logits_.assign(logits.begin(), logits.end());
  for (const uint32_t unit : std::span(layers_[0].rows).first(layers_[0].count))
    add_laterals_of(unit);
  push_layer(stack, data_logits_, 0, layers_[0]);
}

void BitsBackCoder::pop_generated(BitStack& stack, size_t layer) {
  const std::span<const int32_t> logits = generative_[layer].logits(layers_[layer + 1]);
  if (layer > 0 || lateral_.width() == 0) return pop_layer(stack, logits, 0, layers_[layer]);
  data_logits_.assign(logits.begin(), logits.end());
  std::ranges::fill(layers_[0].bits, 0);
  for (size_t unit = 0; unit < width(); ++unit) {
    if (!stack.pop(chance_of(data_logits_[unit]), 0)) continue;
    set_bit(layers_[0].bits.data(), unit);
    add_laterals_of(unit);
  }
  list_active_units(layers_[0]);
}

// The last row goes in first, so that the first comes out first.
std::vector<uint32_t> BitsBackCoder::encode(ConstBits rows) {
  BitStack stack;
  for (size_t r = rows.rows; r-- > 0;) {
    std::ranges::copy(rows.row(r), layers_[0].bits.begin());
    list_active_units(layers_[0]);
    for (size_t l = 0; l < generative_.size(); ++l) {
      if (l < recognition_.size())
        pop_layer(stack, recognition_[l].logits(layers_[l]), key_for(r, l), layers_[l + 1]);
      push_generated(stack, l);
    }
  }
  return std::move(stack).message();
}

BitMatrix BitsBackCoder::decode(std::vector<uint32_t> message, size_t rows) {
  BitStack stack(std::move(message));
  BitMatrix result(rows, width());
  for (size_t r = 0; r < rows; ++r) {
    for (size_t l = generative_.size(); l-- > 0;) {
      pop_generated(stack, l);
      if (l < recognition_.size())
        push_layer(stack, recognition_[l].logits(layers_[l]), key_for(r, l), layers_[l + 1]);
    }
    std::ranges::copy(layers_[0].bits, result[r]);
  }
  return result;
}

}  // namespace helmholtz
