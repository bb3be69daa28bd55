// The formats in which data sets are published: ARFF, LIBSVM, sparse .npz, MATLAB 5 and genotypes.
#include "formats/readers.h"
#include "math/random.h"
#include "tests/support/program.h"
#include "tests/support/scratch.h"

namespace helmholtz {
namespace {

constexpr const char* kDenseArff =
    "% a comment\r\n@RELATION x\r\n@attribute a numeric\r\n@attribute 'b c' REAL\r\n@attribute d "
    "{0,1}\r\n"
    "@attribute e integer\r\n@attribute f real\r\n@data\r\n0,1,0,0,2\r\n0, 0, '0', 0, 0 % "
    "why\r\n3,0,0,1,0\r\n0,0,0,0,1.5";
constexpr const char* kSparseArff =
    "@relation x\n@attribute a real\n@attribute b real\n@attribute d {0, 1}\n@attribute e "
    "real\n@attribute f real\n"
    "@data\n{1 1, 4 2}\n{}\n{0 3,3 1}\n{4 1.5}\n";
constexpr const char* kLibsvm = "+1 2:1 5:2 # why\n-1\n1 qid:3 1:3 4:1\n-1 5:1.5\n";

struct Published : InScratch {
  void SetUp() override {
    InScratch::SetUp();
    fs::copy(source_file("tests/fixtures/formats"), ".");  // written by SciPy
    write_file("dense.arff", kDenseArff);
    write_file("sparse.arff", kSparseArff);
    write_file("rows.svm", kLibsvm);
  }

  const Rows matrix{{0, 1, 0, 0, 2}, {0, 0, 0, 0, 0}, {3, 0, 0, 1, 0}, {0, 0, 0, 0, 1.5}};
  const std::vector<std::string> sources{"csr.npz",
                                         "csc.npz",
                                         "coo.npz",
                                         "plain.mat:dense",
                                         "plain.mat:sparse",
                                         "deflated.mat:dense",
                                         "deflated.mat:sparse",
                                         "dense.arff",
                                         "sparse.arff"};
};

TEST_F(Published, FormatsAllGiveTheSameMatrix) {
  for (const std::string& source : sources) EXPECT_EQ(rows_in(source), matrix) << source;
  EXPECT_EQ(rows_in("rows.svm", dropping("label")), matrix);
  EXPECT_EQ(rows_in("rows.svm")[1].back(), -1);
  succeed("gzip -k plain.mat");
  EXPECT_EQ(rows_in("plain.mat.gz:bits", {.binary = true})[2], (std::vector<float>{1, 0, 0, 1, 0}));
  EXPECT_THAT([] { rows_in("plain.mat"); }, refuses("dense, sparse, bits"));
}

TEST_F(Published, ALaterLibsvmFileHasTheTrainingFilesColumns) {
  const Schema schema = read_data_file("rows.svm", dropping("label")).schema;
  EXPECT_EQ(rows_of("1 2:1 3:4\n", {.schema = &schema}), (Rows{{0, 1, 4, 0, 0}}));
  EXPECT_THAT([] { rows_of("1 12:30\n2 13:45\n"); },
              refuses("'12:30' is not a plain number"));  // times of day
}

TEST_F(Published, AbsurdSizesAreRefused) {
  EXPECT_THAT([] { rows_in("huge.npz"); }, refuses("over the limit"));
  EXPECT_THAT([] { rows_of("1 1:1 99999999999:1\n"); }, refuses("over the limit"));
  std::string bytes = read_file("plain.mat");
  bytes.replace(0xA0, 8, "\xFF\xFF\xFF\x0F\xFF\xFF\x00\x00", 8);  // the first array's shape
  write_file("huge.mat", bytes);
  EXPECT_THAT([] { rows_in("huge.mat:dense"); }, refuses("too small for"));
}

TEST_F(Published, FormatsThatAreNotReadAreNamedWithTheirConversion) {
  using namespace std::string_literals;
  for (const auto& [bytes, words] : std::map<std::string, std::string>{
           {"PAR1\x15\x04\0"s, "read_parquet"},
           {"\xD0\xCF\x11\xE0\0"s, "read_excel"},
           {"\x80\x04\x95\0"s, "read_pickle"},
           {"RDX3\nX\n\0"s, "Rscript"},
           {"X\n\0\0\0\3"s, "readRDS"},
           {"1 5 9\n2 3\n1 2 7 8 11\n4\n3 9 10 12\n", "baskets"},
           {"milk,bread\nbeer\neggs,milk,tea\nsoda,whole milk,ham,rice\ntea\n", "baskets"}}) {
    EXPECT_THAT([bytes = bytes] { rows_of(bytes); }, refuses(words));
  }
}

TEST_F(Published, DamagedFilesAreReadOrRefused) {
  write_file("snps.geno", "0129\n2210\n");
  std::vector<std::string> all = sources;
  all.insert(all.end(), {"rows.svm", "snps.geno"});
  Stream stream(1, Purpose::test_data, 0, 0);
  size_t refused = 0;
  for (size_t trial = 0; trial < 4000; ++trial) {
    const std::string& source = all[trial % all.size()];
    std::string bytes = read_file(file_of(source));
    for (size_t edits = 1 + stream.below(3); edits > 0; --edits)
      bytes[stream.below(bytes.size())] = char(stream.below(256));
    if (trial % 4 == 0) bytes.resize(stream.below(bytes.size()));
    write_file("damaged-" + file_of(source).string(), bytes);
    try {
      EXPECT_GT(
          read_data_file("damaged-" + source, {.binary = true, .leeway = Leeway::anything}).count(),
          0);
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1500);
}

TEST_F(Published, PublicFilesTrain) {
  if (public_data().empty()) GTEST_SKIP() << "the public data is not here";
  for (const char* name : {"a8a.gz", "caltech101_silhouettes_28_split1.mat:train_data",
                           "cora.npz:attr", "example_sliding_window.geno", "spect.train.arff"}) {
    succeed(
        fmt::format("rm -rf run; helmholtz train --data {} --steps 20 --eval-samples 2 --out run",
                    (public_data() / "formats" / name).string()));
  }
  EXPECT_EQ(rows_in(public_data() / "formats/caltech101_silhouettes_28_split1.mat:test_data"),
            rows_in(public_data() / "caltech101_silhouettes/caltech101_silhouettes_test.amat.gz"));
}

}  // namespace
}  // namespace helmholtz
