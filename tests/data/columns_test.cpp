// What columns are taken for, and that each has a proper likelihood.
#include "data/coding.h"

#include "core/numbers.h"
#include "formats/text_cells.h"
#include "tests/support/scratch.h"

namespace helmholtz {
namespace {

using Columns = InScratch;

DataFile table_of(const std::string& text, const KindSettings& kinds = {}) {
  write_file("table.csv", text);
  return read_data_file("table.csv", {.binary = true,
                                      .leeway = Leeway::anything,
                                      .always_cells = kinds != KindSettings{},
                                      .kinds = kinds});
}

Coding coding_of(const DataFile& file) {
  return fit_coding(file.cells, count_from(0, file.count()), 0, false);
}

// Forty rows, from a function of the row's number.
std::string rows_from(const std::string& header, const std::function<std::string(int)>& row) {
  std::string text = header;
  for (int r = 0; r < 40; ++r) text += row(r) + '\n';
  return text;
}

TEST_F(Columns, HaveTheKindsThatAPersonWouldGiveThem) {
  const std::string text = rows_from("smokes,town,likert,height,name,serial,note\n", [](int r) {
    return fmt::format("{},{},{},{},\"Doe, J{}\",{},", r % 2 == 0 ? "yes" : "no",
                       std::array{"Oslo", "None", "New York", "?"}[r % 4],
                       r == 0 ? "NA" : std::to_string(r % 5), 1.5 + r * 37 % 40 * 0.25, r,
                       5000 + 3 * r);
  });
  const DataFile file = table_of(text);
  EXPECT_THAT(
      file.account,
      testing::EndsWith(
          "column 'name' (ids or free text), column 'serial' (ids), column 'note' (empty)"));
  const Coding coding = coding_of(file);
  EXPECT_EQ(kinds_in_words(coding, file.schema.kept_names()),
            "Columns: 1 binary (smokes); 1 categorical (town); 1 ordinal (likert); 1 real "
            "(height); 2 with gaps (town, likert)");
  EXPECT_THAT(coding.columns[1].labels, testing::UnorderedElementsAre("Oslo", "None", "New York"));

  const DataFile asked =
      table_of(text, {.categorical = "likert", .real = "serial", .gap_is_level = "town"});
  EXPECT_EQ(kinds_in_words(coding_of(asked), asked.schema.kept_names()),
            "Columns: 1 binary (smokes); 2 categorical (town, likert); 2 real (height, serial); 1 "
            "with gaps (likert)");
  EXPECT_THAT([&] { table_of(text, {.real = "town"}); },
              refuses("line 2, column 'town': 'Oslo' is not a plain number"));
  EXPECT_THAT([] { table_of(rows_from("a,b\n", [](int r) { return r == 7 ? "1,O" : "1,0"; })); },
              refuses("line 9, column 'b': 'O'"));
}

TEST_F(Columns, AreFoundInTablesOfWordsWithAHeaderOrWithout) {
  for (const char* separator : {",", ";", "\t"}) {
    const auto row = [&](int r) {
      return fmt::format("{}{}{}", r % 3 == 0 ? "2 cats" : "a dog", separator,
                         r % 2 == 0 ? "x" : "y");
    };
    const DataFile named = table_of(rows_from(fmt::format("pet{}sign\n", separator), row));
    EXPECT_EQ(named.schema.kept_names(), (std::vector<std::string>{"pet", "sign"}));
    EXPECT_EQ(fingerprint_of(named.cells), fingerprint_of(table_of(rows_from("", row)).cells));
  }
}

TEST_F(Columns, TakeTheSpellingsOfALabelForOneUnlessTheUserNamesThem) {
  const std::string text = rows_from("sex,gene\n", [](int r) {
    return fmt::format("{},{}", r == 3 ? "male." : (r % 2 == 0 ? "Male" : "Female"),
                       r % 3 == 0 ? "Aa" : "AA");
  });
  const Coding coding = coding_of(table_of(text));
  EXPECT_THAT(coding.columns[0].labels, testing::ElementsAre("Male", "Female"));
  EXPECT_EQ(ColumnReader(coding.columns[0]).read(typed_cell("FEMALE")).level, 1);
  EXPECT_EQ(coding.columns[1].labels.size(), 2);
  EXPECT_EQ(coding_of(table_of(text, {.categorical = "sex"})).columns[0].labels.size(), 3);
}

TEST_F(Columns, AreCutWhereAPersonWouldCutThem) {
  const auto labels_of = [](const std::string& text) {
    return coding_of(table_of(text)).columns[0].labels;
  };
  EXPECT_THAT(labels_of("sex;h\nm;1,67\nf;1,8\nm;\nm;1,75\n"), testing::ElementsAre("m", "f"));
  EXPECT_THAT(labels_of("rank,w\n#1,a\nok,b\n#1,b\nok,a\n#1,a\n"),
              testing::ElementsAre("#1", "ok"));
  EXPECT_THAT(labels_of("city\nNew York\nSan Jose\nNew York\nNew York\n"),
              testing::ElementsAre("New York", "San Jose"));
  EXPECT_THAT(labels_of("zip,x\n00123,a\n00456,a\n00123,b\n01000,b\n00456,a\n00123,a\n"),
              testing::ElementsAre("00123", "00456", "01000"));
  EXPECT_THAT(labels_of("@relation r\n@attribute w {NA,EU}\n@data\nNA\n?\nNA\nEU\n"),
              testing::ElementsAre("NA", "EU"));
  EXPECT_EQ(table_of("z,cat,,\ny,hen,2,1.5\n").count(), 2);
  EXPECT_EQ(table_of("x\n1.5\n\"\"\n2.5\n").count(), 3);
}

TEST_F(Columns, OfFewValuesKeepToThem) {
  EXPECT_EQ(coding_of(table_of("x\n1.5\n2.5\n3.7\n4.1\n")).columns[0].bins(), 4);
  const DataFile doses = table_of(rows_from("dose\n", [](int r) {
    return std::array{"0", "100", "500"}[r % 3];
  }));
  EXPECT_THAT(coding_of(doses).columns[0].values, testing::ElementsAre(0, 100, 500));
  EXPECT_THAT([] { table_of("a,code\nx,12345678901234567\nx,12345678901234568\n"); },
              refuses("over 15 digits"));
}

TEST_F(Columns, LoseNoRowToItsGaps) {
  EXPECT_EQ(table_of("kind,x,y,z\ncat,,,\ndog,1,2,3\n,,,\ncat,2,,5\n,,,\n").count(), 4);
  EXPECT_EQ(table_of("0,1,1\n,,\n1,0,1\n").count(), 2);  // a spacer, since no other cell is empty
}

TEST_F(Columns, OfBitsBesideIdsAreTakenAsBits) {
  const DataFile file = table_of(
      rows_from("a,who,b\n", [](int r) { return fmt::format("{},p{},{}", r % 2, r, r % 3 / 2); }));
  EXPECT_FALSE(file.has_cells());
  EXPECT_EQ(*file.rows.bits[5], 0b11);
}

// Within each bin, over all whole numbers or over the line, with the tails.
TEST_F(Columns, SpreadTheProbabilityOfEachBinOverItsCellsWhateverTheOffset) {
  std::vector<double> densities;
  for (const double offset : {0.0, 1.7e9}) {
    const Coding coding = coding_of(table_of(rows_from("count,time\n", [&](int r) {
      return fmt::format("{},{:.3f}", r * r % 23, offset + r * r % 41 * 0.013 + r * 0.001);
    })));
    for (const Column& column : coding.columns) {
      const bool real = column.kind == ColumnKind::real;
      const ColumnReader reader(column);
      const double step = real ? 1e-3 : 1;
      std::vector<double> sums(column.bins());
      for (int i = -50'000; i < 50'000; ++i) {
        const CellReading reading = reader.read({"", (real ? offset : 0) + i * step});
        sums[column.bin_of(reading.level)] += std::exp(reading.log_prob) * step;
      }
      EXPECT_THAT(sums, testing::Each(testing::DoubleNear(1 - column.unseen, 1e-3)));
      if (real) densities.push_back(reader.read({"", offset + 0.2}).log_prob);
    }
  }
  ASSERT_EQ(densities.size(), 2);
  EXPECT_NEAR(densities[0], densities[1], 1e-4);
}

}  // namespace
}  // namespace helmholtz
