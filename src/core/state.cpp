#include "core/state.h"

#include "core/error.h"

namespace helmholtz {

State::State(std::vector<Array> arrays, size_t moments)
    : arrays_(std::move(arrays)), moments_(moments) {
  std::ranges::stable_sort(arrays_, {}, &Array::role);
  for (Array& array : arrays_) {
    array.offset = fixed_size_ + learned_size_;
    const size_t size = array.rows() * row_stride(array.cols());
    (array.role == Array::Role::learned ? learned_size_ : fixed_size_) += size;
    if (array.role == Array::Role::per_shard) per_shard_size_ += size;
  }
  values_.resize(fixed_size_ + (1 + moments) * learned_size_);
}

double State::bytes_needed(const std::vector<Array>& arrays, size_t moments) {
  double floats = 0;
  for (const Array& array : arrays) floats += double(array.rows() * row_stride(array.cols()));
  return floats * double((1 + moments) * sizeof(float));
}

const Array& State::find(std::string_view name) const {
  const auto found = std::ranges::find(arrays_, name, &Array::name);
  if (found == arrays_.end()) fail("the model has no array named {}", name);
  return *found;
}

View State::operator[](std::string_view name) {
  const Array& array = find(name);
  return {values_.data() + array.offset, array.rows(), array.cols(), row_stride(array.cols())};
}

ConstView State::operator[](std::string_view name) const {
  const Array& array = find(name);
  return {values_.data() + array.offset, array.rows(), array.cols(), row_stride(array.cols())};
}

State State::without_moments() const {
  State parameters(arrays_, 0);
  std::copy_n(values_.data(), parameters.values_.size(), parameters.values_.data());
  return parameters;
}

template <class Visit>
void State::for_each_row(const Visit& visit) const {
  for (size_t copy = 0; copy <= moments_; ++copy) {
    for (const Array& array : arrays_) {
      if (copy > 0 && array.role != Array::Role::learned) continue;
      for (size_t r = 0; r < array.rows(); ++r) {
        visit(copy * learned_size_ + array.offset + r * row_stride(array.cols()), array.cols());
      }
    }
  }
}

std::vector<float> State::packed() const {
  std::vector<float> result;
  result.reserve(values_.size());
  for_each_row([&](size_t offset, size_t count) {
    result.insert(result.end(), &values_[offset], &values_[offset] + count);
  });
  return result;
}

void State::unpack(std::span<const float> packed) {
  size_t expected = 0;
  for_each_row([&](size_t /*offset*/, size_t count) { expected += count; });
  if (packed.size() != expected) {
    refuse("it holds {} values where the model has {}", packed.size(), expected);
  }
  for_each_row([&](size_t offset, size_t count) {
    std::copy_n(packed.data(), count, &values_[offset]);
    packed = packed.subspan(count);
  });
}

}  // namespace helmholtz
