// NumPy's .npy and the IDX format of MNIST: a header, then raw numbers.
#include <array>
#include <cmath>
#include <cstring>
#include <map>
#include <memory>

#include "core/error.h"
#include "core/limits.h"
#include "core/matrix.h"
#include "core/numbers.h"
#include "core/text.h"
#include "formats/checksum.h"
#include "formats/readers.h"

namespace helmholtz {
namespace {

struct Half {
  uint16_t bits;

  explicit operator float() const {
    const int exponent = (bits >> 10U) % 32;
    const auto fraction = float(bits % 1024);
    float size =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
    return bits >> 15U != 0 ? -size : size;
  }
};

// Hands on numbers of type T as `Wide`, which must hold any of them.
template <class T, class Wide>
void add_as(std::span<const char> bytes, size_t first_row, RowSink& rows) {
  const size_t count = bytes.size() / sizeof(T);
  const auto values = std::make_unique_for_overwrite<Wide[]>(count);
  for (size_t i = 0; i < count; ++i) {
    T value;
    std::memcpy(&value, &bytes[i * sizeof(T)], sizeof(T));
    values[i] = Wide(value);
  }
  rows.add(std::span<const Wide>(values.get(), count), "row", first_row + 1);
}

void read_exactly(const ByteSource& source, char* buffer, size_t size, std::string_view what) {
  if (source(buffer, size) != size) refuse("the file is truncated: it ends within {}", what);
}

// Keeps the numbers of an array of one axis.
class ListSink final : public RowSink {
 public:
  HeaderRule header_rule() const override { return {}; }
  std::vector<bool> begin(const FileHead& /*head*/) override { return {true}; }
  void add(std::span<const uint8_t> rows, const char* /*place*/, size_t /*number*/) override {
    keep(rows);
  }
  void add(std::span<const float> rows, const char* /*place*/, size_t /*number*/) override {
    keep(rows);
  }
  void add(std::span<const double> rows, const char* /*place*/, size_t /*number*/) override {
    keep(rows);
  }
  void add(std::span<const TextCell> /*row*/, size_t /*line*/) override {}
  bool wants_spelling() const override { return false; }
  void passed_over(const std::string& /*what*/) override {}

  std::vector<double> values;

 private:
  void keep(const auto& rows) { values.insert(values.end(), rows.begin(), rows.end()); }
};

// What follows `key` in a Python dictionary, between the two marks.
std::string_view entry(std::string_view header, std::string_view key, char open, char close) {
  const size_t named = header.find(key);
  const size_t first =
      named == std::string_view::npos ? named : header.find(open, named + key.size() + 1);
  if (first == std::string_view::npos) refuse("its .npy header has no {}", key);
  return header.substr(first + 1, header.find(close, first + 1) - first - 1);
}

}  // namespace

std::vector<size_t> fortran_places(const std::vector<size_t>& shape) {
  std::vector<size_t> places{0};
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    std::vector<size_t> finer;
    for (const size_t place : places) {
      for (size_t i = 0; i < shape[axis]; ++i) finer.push_back(place + i * places.size());
    }
    places = std::move(finer);
  }
  return places;
}

void read_raw(const RawArray& array, const ByteSource& source, RowSink& rows) {
  static const std::map<std::string, void (*)(std::span<const char>, size_t, RowSink&)> kAdders{
      {"b1", add_as<uint8_t, uint8_t>},    {"u1", add_as<uint8_t, uint8_t>},
      {"i1", add_as<int8_t, float>},       {"u2", add_as<uint16_t, float>},
      {"i2", add_as<int16_t, float>},      {"u4", add_as<uint32_t, double>},
      {"i4", add_as<int32_t, double>},     {"u8", add_as<uint64_t, double>},
      {"i8", add_as<int64_t, double>},     {"f2", add_as<Half, float>},
      {"f4", add_as<float, float>},        {"f8", add_as<double, double>},
      {"f16", add_as<long double, double>}};
  const auto adder = kAdders.find(array.type);
  if (adder == kAdders.end())
    refuse("its type, '{}', is not one of real numbers", excerpt(array.type));
  begin_array(array.shape, rows);
  const size_t item = std::stoul(array.type.substr(1));
  const size_t count = array.shape[0];
  const std::vector<size_t> places = fortran_places(array.shape);
  const size_t row_bytes = places.size() * item;

  std::unique_ptr<char[]> whole;  // untouched until it is read, so a false header costs nothing
  if (array.fortran_order) {
    require_memory(double(count) * double(row_bytes), "an array in Fortran order");
    whole = std::make_unique_for_overwrite<char[]>(count * row_bytes);
    read_exactly(source, whole.get(), count * row_bytes, "the array");
  }
  const size_t block = divide_up(16'384, places.size());  // rows that stay in the cache
  std::vector<char> bytes;
  for (size_t first = 0; first < count; first += block) {
    const size_t height = std::min(block, count - first);
    bytes.resize(height * row_bytes);
    if (whole) {
      for (size_t c = 0; c < places.size(); ++c) {
        for (size_t r = 0; r < height; ++r)
          std::memcpy(&bytes[r * row_bytes + c * item],
                      &whole[(places[c] * count + first + r) * item], item);
      }
    } else if (const size_t got = source(bytes.data(), bytes.size()); got != bytes.size()) {
      refuse("the file is truncated: it ends in row {} of {}", first + got / row_bytes + 1, count);
    }
    for (size_t at = 0; array.big_endian && item > 1 && at < bytes.size(); at += item) {
      std::reverse(&bytes[at], &bytes[at] + item);
    }
    adder->second(bytes, first, rows);
  }
  // Reading to the end also makes gzip and zip compare their checksums.
  if (char extra = 0; source(&extra, 1) != 0) refuse("the file goes on after its {} rows", count);
}

std::vector<double> read_raw_list(RawArray array, const ByteSource& source) {
  if (array.shape.size() != 1)
    refuse("the file is damaged: a list has {} axes", array.shape.size());
  require_memory(32 * double(array.shape[0]), "reading it");
  array.shape.push_back(1);
  ListSink list;
  read_raw(array, source, list);
  return std::move(list.values);
}

RawArray read_npy_header(const ByteSource& source) {
  std::array<char, 8> magic{};
  read_exactly(source, magic.data(), magic.size(), "its header");
  if (!bytes_of(magic).starts_with("\x93NUMPY")) refuse("it is not a .npy file");
  uint32_t length = 0;
  read_exactly(source, reinterpret_cast<char*>(&length), magic[6] == 1 ? 2 : 4, "its header");
  if (length > 1U << 20U) refuse("its .npy header claims {} bytes", length);
  std::string header(length, '\0');
  read_exactly(source, header.data(), length, "its header");

  if (header.find('[') != std::string::npos) refuse("it holds records, not an array of numbers");
  const std::string_view type = entry(header, "descr", '\'', '\'');
  RawArray array{std::string(type.substr(type.empty() ? 0 : 1)),
                 type.starts_with('>'),
                 header.find("True") != std::string::npos,
                 {}};
  for (std::string size : split(entry(header, "shape", '(', ')'), ",")) {
    if (size.ends_with('L')) size.pop_back();  // Python 2
    if (!size.empty()) array.shape.push_back(parse_count(size));
  }
  return array;
}

void read_idx(const ByteSource& source, RowSink& rows) {
  static const std::map<int, std::string> kTypes{{0x08, "u1"}, {0x09, "i1"}, {0x0B, "i2"},
                                                 {0x0C, "i4"}, {0x0D, "f4"}, {0x0E, "f8"}};
  std::array<char, 4> magic{};
  read_exactly(source, magic.data(), magic.size(), "its header");
  if (!kTypes.contains(magic[2])) refuse("it is neither text nor a known kind of array");
  RawArray array{kTypes.at(magic[2]), true, false, {}};
  for (int axis = 0; axis < magic[3]; ++axis) {
    uint32_t size = 0;
    read_exactly(source, reinterpret_cast<char*>(&size), sizeof(size), "its header");
    array.shape.push_back(__builtin_bswap32(size));
  }
  read_raw(array, source, rows);
}

}  // namespace helmholtz
