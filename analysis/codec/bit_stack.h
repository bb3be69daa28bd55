// A stack-like entropy coder for bits: range asymmetric numeral systems (Duda). It is all integers.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "math/integer_layer.h"

namespace helmholtz {

constexpr uint32_t kChanceBits = 20;
constexpr uint32_t kCertain = 1U << kChanceBits;

// The chance that a unit is on, out of kCertain and never 0 or all of it, for an IntegerLayer's
// logit.
inline uint32_t chance_of(int32_t logit) {
  constexpr int kStepBits = 6;  // the table has 64 entries for each unit of logit
  constexpr int kReach = 14 << kStepBits;
  static constexpr auto kTable = [] {
    constexpr uint64_t kOne = uint64_t{1} << 32U;
    constexpr uint64_t kRatio = 4'228'380'000;  // exp(-1/64), out of kOne
    std::array<uint32_t, 2 * kReach + 1> table{};
    uint64_t odds = kOne;
    for (int step = 0; step <= kReach; ++step, odds = odds * kRatio / kOne) {
      const auto chance =
          uint32_t(std::max<uint64_t>(1, (odds * kCertain + kOne / 2) / (kOne + odds)));
      table[kReach - step] = chance;
      table[kReach + step] = kCertain - chance;
    }
    return table;
  }();
  const int steps = ((logit >> (IntegerLayer::kFractionBits - kStepBits - 1)) + 1) >> 1;
  return kTable[std::clamp(steps, -kReach, kReach) + kReach];
}

// `pop` undoes a `push` with the same chance and twist, and the other way round. A twist turns the
// circle of slots. With pseudo-random twists, popped bits follow their chances whatever is on the
// stack.
class BitStack {
 public:
  BitStack() = default;
  explicit BitStack(std::vector<uint32_t> message) : words_(std::move(message)) {
    head_ = uint64_t{pop_word()} << 32U;
    head_ |= pop_word();
  }

  std::vector<uint32_t> message() && {
    words_.insert(words_.end(), {uint32_t(head_), uint32_t(head_ >> 32U)});
    return std::move(words_);
  }

  void push(bool on, uint32_t chance, uint32_t twist) {
    const uint32_t slots = on ? chance : kCertain - chance;
    if (head_ >> (64 - kChanceBits) >= slots) {
      words_.push_back(uint32_t(head_));
      head_ >>= 32U;
    }
    const uint32_t slot = uint32_t(head_ % slots) + (on ? 0 : chance);
    head_ = (head_ / slots << kChanceBits) + (slot - twist) % kCertain;
  }

  bool pop(uint32_t chance, uint32_t twist) {
    const uint32_t slot = (uint32_t(head_) + twist) % kCertain;
    const uint32_t if_off = slot < chance ? 0 : ~0U;  // as a mask, since a branch would be a guess
    head_ = (chance + (if_off & (kCertain - 2 * chance))) * (head_ >> kChanceBits) + slot -
            (if_off & chance);
    if (head_ < kFloor) head_ = head_ << 32U | pop_word();
    return if_off == 0;
  }

 private:
  static constexpr uint64_t kFloor = uint64_t{1} << 32U;

  // An empty stack lends zeros. They are the initial bits, which the first example never gets back.
  uint32_t pop_word() {
    if (words_.empty()) return 0;
    const uint32_t word = words_.back();
    words_.pop_back();
    return word;
  }

  uint64_t head_ = kFloor;
  std::vector<uint32_t> words_;
};

}  // namespace helmholtz
