#include "math/random.h"

#include <numbers>
#include <numeric>
#include <utility>

#include "core/assert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "math/random.cpp"
#include <hwy/foreach_target.h>  // must come before any other header of Highway

#include <hwy/contrib/math/math-inl.h>

#include "math/simd.h"

HWY_BEFORE_NAMESPACE();
namespace helmholtz::HWY_NAMESPACE {

using Words = hn::Vec<decltype(kWords)>;
using Block = std::array<uint32_t, 4>;

template <int kBits>
HWY_INLINE Words rotate_left(Words x) {
  return hn::RotateRight<32 - kBits>(x);
}

template <int kFirst, int kSecond>
HWY_INLINE void threefry_round(Words& a, Words& b, Words& c, Words& d) {
  a = a + b;
  b = rotate_left<kFirst>(b) ^ a;
  c = c + d;
  d = rotate_left<kSecond>(d) ^ c;
}

void seed_lanes(const Block& key, uint64_t step, uint32_t* state) {
  const std::array<uint32_t, 5> schedule{key[0], key[1], key[2], key[3],
                                         0x1BD11BDAU ^ key[0] ^ key[1] ^ key[2] ^ key[3]};
  for (size_t lane = 0; lane < kLine; lane += kLanes) {
    Words a = hn::Set(kWords, uint32_t(step) + key[0]);
    Words b = hn::Set(kWords, uint32_t(step >> 32U) + key[1]);
    Words c = hn::Iota(kWords, uint32_t(lane)) + hn::Set(kWords, key[2]);
    Words d = hn::Set(kWords, key[3]);
#pragma GCC unroll 5
    for (uint32_t group = 1; group <= 5; ++group) {
      if (group % 2 == 1) {
        threefry_round<10, 26>(a, b, c, d);
        threefry_round<11, 21>(a, d, c, b);
        threefry_round<13, 27>(a, b, c, d);
        threefry_round<23, 5>(a, d, c, b);
      } else {
        threefry_round<6, 20>(a, b, c, d);
        threefry_round<17, 11>(a, d, c, b);
        threefry_round<25, 10>(a, b, c, d);
        threefry_round<18, 20>(a, d, c, b);
      }
      a = a + hn::Set(kWords, schedule[group % 5]);
      b = b + hn::Set(kWords, schedule[(group + 1) % 5]);
      c = c + hn::Set(kWords, schedule[(group + 2) % 5]);
      d = d + hn::Set(kWords, schedule[(group + 3) % 5] + group);
    }
    hn::Store(a, kWords, state + lane);
    hn::Store(b, kWords, state + kLine + lane);
    hn::Store(c, kWords, state + 2 * kLine + lane);
    hn::Store(d, kWords, state + 3 * kLine + lane);
  }
}

template <class T>
HWY_INLINE void generate(uint32_t* state, std::span<T> out) {
  for (size_t lane = 0; lane < kLine; lane += kLanes) {
    Words a = hn::Load(kWords, state + lane);
    Words b = hn::Load(kWords, state + kLine + lane);
    Words c = hn::Load(kWords, state + 2 * kLine + lane);
    Words d = hn::Load(kWords, state + 3 * kLine + lane);
    for (size_t i = lane; i < out.size(); i += kLine) {
      const Words result = rotate_left<7>(a + d) + a;
      if constexpr (std::is_same_v<T, float>) {
        const auto whole = hn::BitCast(kIntegers, hn::ShiftRight<1>(result));
        store(hn::MulAdd(hn::ConvertTo(kFloats, whole), splat(0x1p-31F), splat(0x1p-32F)), &out[i]);
      } else {
        hn::Store(result, kWords, &out[i]);
      }
      const Words shifted = hn::ShiftLeft<9>(b);
      c = c ^ a;
      d = d ^ b;
      b = b ^ c;
      a = a ^ d;
      c = c ^ shifted;
      d = rotate_left<11>(d);
    }
    hn::Store(a, kWords, state + lane);
    hn::Store(b, kWords, state + kLine + lane);
    hn::Store(c, kWords, state + 2 * kLine + lane);
    hn::Store(d, kWords, state + 3 * kLine + lane);
  }
}

void generate_words(uint32_t* state, std::span<uint32_t> out) { generate(state, out); }
void generate_uniform(uint32_t* state, std::span<float> out) { generate(state, out); }

void generate_signs(uint32_t* state, View out, float size) {
  // Each word serves 32 lines.
  alignas(64) std::array<uint32_t, kLine> words;
  const std::span<float> values = out.with_padding();
  for (size_t line = 0; line < values.size() / kLine; ++line) {
    if (line % 32 == 0) generate<uint32_t>(state, words);
    for (size_t i = 0; i < kLine; i += kLanes) {
      const Words bits = hn::Load(kWords, &words[i]);
      store(hn::CopySignToAbs(splat(size), hn::BitCast(kFloats, bits)), &values[line * kLine + i]);
      hn::Store(bits + bits, kWords, &words[i]);
    }
  }
}

// Box and Muller's transform, of one line of radii and one of angles at a time.
void generate_normal(uint32_t* state, View out) {
  alignas(64) std::array<float, 2 * kLine> uniform;
  for (size_t r = 0; r < out.rows; ++r) {
    for (size_t line = 0; line < out.cols; line += kLine) {
      generate<float>(state, uniform);
      for (size_t i = 0; i < kLine; i += kLanes) {
        const Vector radius = hn::Sqrt(hn::Abs(splat(2) * hn::Log(kFloats, load(&uniform[i]))));
        const Vector angle = splat(2 * std::numbers::pi_v<float>) * load(&uniform[kLine + i]);
        store(radius * hn::Cos(kFloats, angle), out[r] + line + i);
      }
    }
    std::fill(out[r] + out.cols, out[r] + padded(out.cols), 0.0F);
  }
}

}  // namespace helmholtz::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace helmholtz {

HWY_EXPORT(seed_lanes);
HWY_EXPORT(generate_words);
HWY_EXPORT(generate_uniform);
HWY_EXPORT(generate_normal);
HWY_EXPORT(generate_signs);

Stream::Stream(uint64_t seed, Purpose purpose, uint32_t shard, uint64_t step) {
  const std::array key{uint32_t(seed), uint32_t(seed >> 32U), uint32_t(purpose), shard};
  HWY_DYNAMIC_DISPATCH(seed_lanes)(key, step, state_.data());
}

void Stream::fill(std::span<uint32_t> words) {
  HWY_DYNAMIC_DISPATCH(generate_words)(state_.data(), words);
}

void Stream::fill_uniform(std::span<float> values) {
  HELMHOLTZ_ASSERT(values.size() % kLine == 0 && starts_line(values.data()));
  HWY_DYNAMIC_DISPATCH(generate_uniform)(state_.data(), values);
}

void Stream::fill_normal(View values) {
  HELMHOLTZ_ASSERT(is_padded(values));
  HWY_DYNAMIC_DISPATCH(generate_normal)(state_.data(), values);
}

void Stream::fill_signs(View values, float size) {
  HWY_DYNAMIC_DISPATCH(generate_signs)(state_.data(), values, size);
}

uint32_t Stream::word() {
  if (spares_used_ == kLine) {
    fill(spare_);
    spares_used_ = 0;
  }
  return spare_[spares_used_++];
}

// Lemire's method: a product's high half, drawn again in the few cases that would bias it.
uint32_t Stream::below(uint32_t bound) {
  for (;;) {
    const uint64_t product = uint64_t{word()} * bound;
    const auto low = uint32_t(product);
    if (low >= bound || low >= (0U - bound) % bound) return uint32_t(product >> 32U);
  }
}

std::vector<uint32_t> permutation(size_t count, const Stream& source) {
  Stream stream = source;
  std::vector<uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  // Places are drawn some way ahead of their swaps, which would each wait on main memory.
  std::array<uint32_t, 64> places{};
  for (size_t left = count; left > 1;) {
    const size_t ahead = std::min(places.size(), left - 1);
    for (size_t i = 0; i < ahead; ++i) {
      places[i] = stream.below(uint32_t(left - i));
      __builtin_prefetch(&order[places[i]]);
    }
    for (size_t i = 0; i < ahead; ++i) std::swap(order[--left], order[places[i]]);
  }
  return order;
}

}  // namespace helmholtz
#endif
