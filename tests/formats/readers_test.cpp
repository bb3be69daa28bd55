#include <cstring>

#include "core/text.h"
#include "data/data_loader.h"
#include "formats/checksum.h"
#include "formats/hdf5.h"
#include "formats/readers.h"
#include "math/random.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

std::string npy(const std::string& type, bool fortran, const std::string& shape,
                const std::string& data) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type,
                  fortran ? "True" : "False", shape);
  return std::string("\x93NUMPY\1\0", 8) + char(header.size()) + '\0' + header + data;
}

class Readers : public InScratch {
 protected:
  Rows random_rows(bool binary, size_t count, size_t width) {
    Rows rows(count, std::vector<float>(width));
    for (auto& row : rows) {
      for (float& value : row)
        value = binary ? float(stream.below(2)) : float(stream.below(4000)) / 8 - 250.0625F;
    }
    return rows;
  }

  // In one of the many ways in which people save a table.
  std::string as_text(const Rows& rows, bool binary) {
    const auto sometimes = [&] { return stream.below(3) == 0; };
    const std::string separator = std::array{",", ";", "\t", " ", ", "}[stream.below(5)];
    const std::string end = std::array{"\n", "\r\n", "\r"}[stream.below(3)];
    const uint32_t header = stream.below(3);
    const bool index = header > 0 && separator != " " && sometimes();
    const bool comma = separator == ";" && sometimes();
    const uint32_t spelling = stream.below(4);
    std::string text = sometimes() ? "\uFEFF" : "";
    if (sometimes()) text += "Results of the second trial" + end + end;
    if (header > 0) {
      for (size_t c = 0; c < rows[0].size(); ++c)
        text += fmt::format("{}{}{}", c > 0 || index ? separator : "", header == 1 ? "x" : "", c);
      text += end;
    }
    for (size_t r = 0; r < rows.size(); ++r) {
      if (index) text += std::to_string(7 * r);
      for (size_t c = 0; c < rows[r].size(); ++c) {
        const float value = rows[r][c];
        const std::array forms{
            fmt::format("{}", value), fmt::format("{:.8e}", value), fmt::format("\"{}\"", value),
            binary ? std::string(value == 1 ? "TRUE" : "FALSE") : fmt::format("{:+}", value)};
        text += (c > 0 || index ? separator : "") +
                replace_all(forms[spelling], ".", comma ? "," : ".");
      }
      text += stream.below(20) == 0 ? end + end : end;
    }
    return sometimes() ? text.substr(0, text.size() - end.size()) : text;
  }

  template <class T>
  void expect_npy_reads(const char* type, const Rows& rows) {
    for (const int variant : {0, 1, 2, 3}) {
      const bool big = variant % 2 == 1;
      const bool fortran = variant >= 2;
      std::string data(rows.size() * 6 * sizeof(T), '\0');
      for (size_t i = 0; i < rows.size() * 6; ++i) {
        const auto value = T(rows[i / 6][i % 6]);
        char* place =
            &data[sizeof(T) * (fortran ? i / 6 + rows.size() * (i % 6 / 3 + 2 * (i % 3)) : i)];
        std::memcpy(place, &value, sizeof(T));
        if (big) std::reverse(place, place + sizeof(T));
      }
      EXPECT_EQ(rows_of(npy((big ? ">" : "<") + std::string(type), fortran,
                            fmt::format("{}, 2, 3", rows.size()), data)),
                rows)
          << type;
    }
  }

  Stream stream{3, Purpose::test_data, 0, 0};
};

TEST_F(Readers, GiveTheSameRowsHoweverATableWasSaved) {
  for (int trial = 0; trial < 1500; ++trial) {
    const bool binary = trial % 2 == 0;
    const size_t count = 2 + stream.below(60);
    const Rows rows = random_rows(binary, count, 3 + stream.below(trial % 10 == 0 ? 150 : 6));
    const std::string text = as_text(rows, binary);
    ASSERT_EQ(rows_of(text, {.binary = binary}), rows) << text;
  }
}

TEST_F(Readers, ReadEveryNumericTypeInAnyOrder) {
  const Rows rows = random_rows(true, 5, 6);
  expect_npy_reads<bool>("b1", rows);
  expect_npy_reads<int8_t>("i1", rows);
  expect_npy_reads<uint16_t>("u2", rows);
  expect_npy_reads<int32_t>("i4", rows);
  expect_npy_reads<uint64_t>("u8", rows);
  expect_npy_reads<float>("f4", random_rows(false, 5, 6));
  expect_npy_reads<double>("f8", random_rows(false, 5, 6));
  EXPECT_EQ(rows_of(npy("<f2", false, "1L, 2L", std::string("\x00\x3C\x00\xC1", 4))),
            (Rows{{1, -2.5}}));
  EXPECT_EQ(rows_of(std::string("\0\0\x08\3\0\0\0\1\0\0\0\2\0\0\0\2\1\2\3\xFF", 20)),
            (Rows{{1, 2, 3, 255}}));
  EXPECT_EQ(read_examples("data", {}).image.height, 2);
}

TEST_F(Readers, FindArraysInsideArchivesGzippedOrNot) {
  const std::array<float, 6> values{0, 1, 1, 1, 0, 0};
  hdf5::write("a.h5", [&](const hdf5::Node& root) {
    const hdf5::Node rows = root.add_scale("rows", 2);
    const hdf5::Node columns = root.add_scale("columns", 3);
    root.add_array("set/train", values.data(), {&rows, &columns});
    root.add_array("set/test", values.data(), {&rows, &columns});
  });
  fs::copy(source_file("tests/fixtures/arrays.npz"), "a.npz");
  write_file("a.csv", "0,1,1\n1,0,0\n");
  succeed("gzip -k a.h5 a.npz a.csv");
  for (const char* source :
       {"a.h5:set/train", "a.h5.gz:/set/train", "a.npz:train", "a.npz.gz:train", "a.csv.gz"}) {
    EXPECT_EQ(rows_in(source), (Rows{{0, 1, 1}, {1, 0, 0}})) << source;
  }
  EXPECT_THAT([] { rows_in("a.h5"); }, refuses("set/test, set/train"));
  EXPECT_THAT([] { rows_in("a.npz:valid"); }, refuses("no array 'valid'"));
  fs::resize_file("a.csv.gz", fs::file_size("a.csv.gz") - 9);
  EXPECT_THAT([] { rows_in("a.csv.gz"); }, refuses("truncated"));
}

TEST_F(Readers, DropColumnsByNameNumberOrPlace) {
  for (const char* columns : {"Label/id", "1/last", "1/4-4"}) {
    EXPECT_EQ(rows_of("id,a,b,label\n5,0,1,cat\n9,1,1,\"dog, big\"\n", dropping(columns, true)),
              (Rows{{0, 1}, {1, 1}}));
  }
  EXPECT_EQ(rows_of("place,2019,2020\n#1,0,1\n# a note\nx,1,1\n", dropping("1")),
            (Rows{{0, 1}, {1, 1}}));
  write_file("data", "a,label\n0,1\n");
  EXPECT_THAT([] { rows_in("data", dropping("lable")); }, refuses("did you mean label?"));
  EXPECT_THAT([] { rows_in("data", dropping("a,label")); }, refuses("as in a/label"));
}

TEST_F(Readers, ReadLongArraysOfAnyWidthAndNameTheRowThatIsWrong) {
  for (const size_t width : {1, 3, 63, 64, 65, 200}) {
    const Rows rows = random_rows(true, 40'000 / width, width);
    const std::string shape = fmt::format("{}, {}", rows.size(), width);
    std::string bytes;
    std::string floats;
    for (const auto& row : rows) {
      for (const float value : row) bytes += char(value);
      floats += bytes_of(row);
    }
    EXPECT_EQ(rows_of(npy("<f4", false, shape, floats), {.binary = true}), rows);
    EXPECT_EQ(rows_of(npy("|u1", false, shape, bytes), {.binary = true}), rows);
    bytes.back() = 2;
    EXPECT_THAT([&] { rows_of(npy("|u1", false, shape, bytes), {.binary = true}); },
                refuses(fmt::format("row {}, column {}: the value 2", rows.size(), width)));
  }
}

TEST_F(Readers, FindArraysPastUserBlocksAndLinksAndNameAMissingFilter) {
  for (const char* file : {"matlab.mat", "links.h5", "lzf.h5"})
    fs::copy(source_file("tests/fixtures") / file, file);
  succeed("gzip -k matlab.mat");
  for (const char* source : {"matlab.mat", "matlab.mat:X", "matlab.mat.gz", "links.h5",
                             "links.h5:alias", "links.h5:group/rows"})
    EXPECT_EQ(rows_in(source), (Rows{{0, 1, 1}, {1, 0, 0}})) << source;
  EXPECT_THAT([] { rows_in("links.h5:dangling"); }, refuses("no array 'dangling'"));
  EXPECT_THAT([] { rows_in("lzf.h5"); }, refuses("the filter 'lzf'"));
}

TEST_F(Readers, RefuseAColumnThatSinglePrecisionWouldFlatten) {
  EXPECT_THAT([] { rows_of("x,time\n0.5,1700000001\n0.7,1700000032\n", {.precise = true}); },
              refuses("column 2 varies by only 31 around 1.7e+09"));
  const char* harmless =
      "a,b,c,d\n0.3,1700000001,1000001,0.1\n0.30000000000000004,1700900001,1000002,0.1\n";
  EXPECT_EQ(rows_of(harmless, {.precise = true}).size(), 2);
}

TEST_F(Readers, RefuseWithFileLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"0,1,0\n\n1,1\n0,0,0\n", "data: line 3 has 2 values"},
      {"0,1\n0,1,0\n1,1,1\n", "line 1 has 2 values"},
      {"a,b,c\n0,,1\n1,0,1\n", "line 2, column 2 ('b'): the cell is empty"},
      {"0,NA,1\n1,0,1\n", "line 1, column 2: 'NA' is a missing"},
      {"0 1 0\n1 nan 1\n", "line 2, column 2: 'nan'"},
      {"0,1,0\n1,0.5,1\n", "line 2, column 2: the value 0.5 is neither 0 nor 1"},
      {"0,1,x\n1,0,1\n", "line 1, column 3: 'x' is not a plain number"},
      {"0,1\n#DIV/0!,1\n1,0\n", "line 2, column 1: '#DIV/0!' is a missing"},
      {"1,000\t0\n0\t1\n", "'1,000' is ambiguous"},
      {"1,0;1.0;0\n0;1;1\n", "ambiguous"},
      {"a,b,c\n1,-,-\n1,0,1\n", "line 2, column 2"},
      {"1,O\n1,0\n", "line 1, column 2"},
      {"", "no rows"},
      {std::string("\xFF\xFE"
                   "0\0,\0",
                   6),
       "UTF-16"},
      {npy("<f4", false, "2, 3", "1234"), "truncated: it ends in row 1 of 2"},
      {npy("<c8", false, "2, 3", ""), "not one of real numbers"},
      {npy("<f4", false, "99999999999999, 3", ""), "over the limit"},
      {npy("|u1", false, "2000000000, 1000000", ""), "GB of memory"}};
  for (const auto& refused : cases) {
    EXPECT_THAT([&] { rows_of(refused.first, {.binary = true}); }, refuses(refused.second));
  }
}

TEST_F(Readers, ReadOrRefuseAnyDamagedFile) {
  const std::array whole{as_text(random_rows(false, 9, 4), false),
                         npy("<i2", true, "3, 2, 2", std::string(24, '\1')),
                         read_file(source_file("tests/fixtures/arrays.npz"))};
  size_t refused = 0;
  for (size_t trial = 0; trial < 3000; ++trial) {
    std::string bytes = whole[trial % 3];
    const size_t place = stream.below(bytes.size());
    bytes[place] = char(stream.below(256));
    if (trial % 4 == 0) bytes.resize(stream.below(bytes.size()));
    write_file("data", bytes);
    try {
      EXPECT_FALSE(rows_in(trial % 3 == 2 ? "data:train" : "data").empty());
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST_F(Readers, BinarizeGreyDataAsStated) {
  std::string text;
  for (int r = 0; r < 4000; ++r) text += "0,4,9,16\n";
  write_file("grey.csv", text);
  DataLoader loader;
  for (const auto& [how, means] :
       std::map<std::string, std::vector<double>>{{"threshold", {0, 0, 1, 1}},
                                                  {"once", {0, 0.25, 0.5625, 1}},
                                                  {"afresh", {0, 0.25, 0.5625, 1}}}) {
    const Dataset& data =
        loader.dataset(resolve({{"data", "grey.csv"}, {"binarize", how}}).settings.data, {});
    EXPECT_THAT(data.profile.means, testing::Pointwise(testing::DoubleNear(0.025), means));
    EXPECT_EQ(data.shards[0].binary(), how != "afresh");
    EXPECT_EQ(data.valid.bits.rows(), 400);
    fs::remove("grey.csv");  // it is read only once
  }
}

TEST_F(Readers, ReadThePublicSetsAlikeInEachFormat) {
  if (public_data().empty())
    GTEST_SKIP() << "the public data is not here; see docs/architecture.md";
  EXPECT_EQ(rows_in(public_data() / "dna/dna.npz:train_data"),
            rows_in(public_data() / "dna/dna_train.amat.gz"));
  EXPECT_EQ(
      read_examples(public_data() / "optdigits/optdigits.tes.gz", dropping("last")).values.cols(),
      64);
  EXPECT_EQ(read_examples(public_data() / "mnist_t10k/t10k-images-idx3-ubyte.gz", {}).count(),
            10'000);
}

}  // namespace
}  // namespace helmholtz
