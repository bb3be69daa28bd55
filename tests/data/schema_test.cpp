// Which rows and columns of a file are data, in the training file and in later ones.
#include <fmt/ranges.h>

#include "core/text.h"
#include "math/random.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using testing::HasSubstr;

class Schemas : public InScratch {
 protected:
  // The rows of `later`, for a model that was trained on `training`.
  static Rows later_rows(const std::string& training, const std::string& dropped,
                         const std::string& later, std::optional<bool> index = {}) {
    write_file("training", training);
    ReadOptions options = dropping(dropped);
    const Schema schema = read_data_file("training", options).schema;
    options.schema = &schema;
    options.layout.index = index;
    return rows_of(later, options);
  }

  static std::string numbered(size_t first, const std::string& row) {
    std::string text;
    for (size_t r = 0; r < 12; ++r) text += fmt::format("{},{}\n", first + r, row);
    return text;
  }

  static std::string repeated(const std::string& rows) { return rows + rows + rows; }
};

TEST_F(Schemas, KeepEveryRowWhateverIsInQuotes) {
  copy_fault_inputs();
  for (const char* file : {"hash-in-quotes.csv", "line-break-in-quotes.csv"})
    EXPECT_EQ(rows_in(file, dropping("note")).size(), 100) << file;
  const Rows both{{0, 1}, {1, 1}};
  for (const char* text :
       {"\"no\nte\",a,\"b, \"\"c\"\"\"\n\"x\n\n0,1,1\ny\",0,1\n\"# z\",1,1\n",
        "note,a,b\r\"x\ny\",0,1\r5\" nail,1,1\r", "#note,a,b\n#3 call,0,1\n# it's \"odd\nx,1,1",
        "smith,0,1\n\"jones\",1,1\n", "smith 0 1\n\"van dyck\" 1 1\n"}) {
    EXPECT_EQ(rows_of(text, dropping("1")), both) << text;
  }
  EXPECT_EQ(rows_of("ann smith 1\nbob jones 0\ncy young 1\n", dropping("1-2")).size(), 3);
  EXPECT_EQ(rows_of("a,\"b, \"\"c\"\"\"\n0,1\n", dropping("b, \"c\"")), (Rows{{0}}));
  EXPECT_THAT([] { rows_of("n,a\nx,1\n\"y,0\nz,1\n\"w,1\n", dropping("n")); },
              refuses("line 3 opens a quote"));
  EXPECT_THAT([] { rows_of("n,a\n\"x\ny\",1\nz,2\n", dropping("n", true)); },
              refuses("line 4, column 2"));
  EXPECT_THAT([] { rows_of("n,a\nx,1\n# y,0\n", dropping("n")); },
              refuses("line 3 could be a comment or a row"));
}

TEST_F(Schemas, RefuseAFirstRowThatCouldBeEither) {
  copy_fault_inputs();
  const std::string fractions = repeated("0.5,1.5,2.5\n0.25,0.75,1.25\n");
  write_file("years.csv", "1990,2000,2010\n" + repeated("5,7,9\n3000,2,4\n"));
  write_file("wavelengths.csv", "400,410,425\n" + fractions);
  write_file("pandas.csv", "0,1\n" + repeated("0.5,1.5\n0.25,0.75\n"));
  write_file("named.csv", "ann,1,2,3\n" + repeated("bob,3,1,2\ncy,5,4,4\n"));
  for (const auto& [file, dropped, rows] : {std::tuple("likert-no-header.csv", "", 50),
                                            {"count-line.csv", "3-4", 101},
                                            {"years.csv", "", 7},
                                            {"wavelengths.csv", "", 7},
                                            {"pandas.csv", "", 7},
                                            {"named.csv", "1", 7}}) {
    ReadOptions options = dropping(dropped);
    const std::string name = file;
    EXPECT_THAT([&] { rows_in(name, options); }, refuses("give --header yes or --header no"))
        << file;
    for (const bool header : {false, true}) {
      options.layout.header = header;
      EXPECT_EQ(rows_in(file, options).size(), rows - (header ? 1 : 0)) << file;
    }
  }
}

TEST_F(Schemas, ReadAFirstRowThatCanBeOnlyOne) {
  const std::string answers = repeated("3,1,2\n5,4,4\n");
  for (const auto& [text, rows] :
       std::map<std::string, size_t>{{"0,1,2\n" + repeated("0,1,1\n1,0,0\n"), 6},
                                     {"1,2,3\n" + repeated("0.5,1.5,2.5\n2.5,0.5,1.5\n"), 6},
                                     {"x,y,2020\n" + answers, 6},
                                     {"a,b,c\n1,2,3\n" + answers, 7},
                                     {"3,4,5\n" + answers, 7},
                                     {"0,0,0\n" + repeated("0.5,1.5,2.5\n2.5,0.5,1.5\n"), 7},
                                     {"0,1\n" + repeated("1,1\n0,0\n"), 7}}) {
    EXPECT_EQ(rows_of(text).size(), rows) << text;
  }
  EXPECT_EQ(rows_of("ann,3,4,5\n" + repeated("bob,3,1,2\ncy,5,4,4\n"), dropping("1")).size(), 7);
  EXPECT_EQ(later_rows(answers, "", "1,2,3\n" + answers).size(), 7)
      << "the training file had no header";
}

TEST_F(Schemas, TakeNeitherUnitsForNamesNorTotalsForAnExample) {
  EXPECT_EQ(rows_of("name,x,y\n,m,kg\nann,1,5\nbob,2,3\n", dropping("name")),
            (Rows{{1, 5}, {2, 3}}));
  EXPECT_EQ(rows_of("x,y\n,kg\n1,5\n2,3\n"), (Rows{{1, 5}, {2, 3}}));
  EXPECT_THAT([] { rows_of("a,1,5,0.5\nb,2,3,1\nc,4,1,2\nTotal,7,9,3.5\n", dropping("1")); },
              refuses("the sum of those above"));
}

TEST_F(Schemas, NeverTakeIdsForAMeasurement) {
  EXPECT_EQ(rows_of(numbered(1, "0.5,2"))[0], (std::vector<float>{0.5, 2}));
  EXPECT_EQ(rows_of("id,x,y\n" + numbered(1, "0.5,2"), dropping("id/y"))[0],
            std::vector<float>{0.5});
  EXPECT_EQ(rows_of("year,x\n" + numbered(1990, "0.5"))[0].size(), 2);
  for (const std::string& text :
       {numbered(201, "0.5,2"), "Subject_ID,x\n17,0.5\n4,0.5\n90,1.5\n" + std::string()})
    EXPECT_THAT([&] { rows_of(text); }, refuses("--index yes")) << text;
  EXPECT_THAT([] { rows_of(numbered(1, "0.5,2"), dropping("1")); }, refuses("--index yes"));

  const std::string training = numbered(1, "0.5,1.5,2.5,9");
  for (const std::string& later :
       std::vector<std::string>{numbered(201, "0.5,1.5,2.5"), numbered(201, "0.5,1.5,2.5,9"),
                                "0.5,1.5,2.5,9\n", "0.5,1.5,2.5\n", "7,0.5,1.5,2.5,9\n"}) {
    EXPECT_EQ(later_rows(training, "last", later)[0], (std::vector<float>{0.5, 1.5, 2.5})) << later;
  }
  EXPECT_THAT([&] { later_rows(training, "last", "7,0.5,1.5,2.5\n"); },
              refuses("in two ways: give --index yes"));
  EXPECT_EQ(later_rows(training, "last", "7,0.5,1.5,2.5\n", true), (Rows{{0.5, 1.5, 2.5}}));
  EXPECT_EQ(later_rows(training, "last", "7,0.5,1.5,2.5\n", false), (Rows{{7, 0.5, 1.5}}));
  EXPECT_THAT([&] { later_rows("0.5,1.5,2.5\n", "", numbered(201, "0.5,1.5")); },
              refuses("--index"));
  EXPECT_THAT([&] { later_rows("0,1,1\n", "", "0,1\n1,0\n"); }, refuses("the model's data has 3"));
}

TEST_F(Schemas, FollowTheTrainingDatasColumnNames) {
  const std::string training = "id,a,b,c\nx,0,0,0\n";
  for (const char* text : {"a,b,c\n1,2,3\n", "C,a,b\n3,1,2\n", "b,id,a,c\n2,9,1,3\n",
                           "d,b,c,a\nx,2,3,1\n", "x,y,z\n1,2,3\n", "a,y,c\n1,2,3\n", "1.0,2,3\n"}) {
    EXPECT_EQ(later_rows(training, "id", text), (Rows{{1, 2, 3}})) << text;
  }
  for (const char* text : {"b,c,d\n2,3,4\n", "b,a,a\n2,3,4\n"})
    EXPECT_THAT([&] { later_rows(training, "id", text); }, refuses("another order")) << text;
  EXPECT_EQ(later_rows("t,T\n0,0\n", "", "T,t\n2,1\n"), (Rows{{1, 2}}));
  EXPECT_THAT([&] { later_rows(training, "id", "id,b,c\n9,2,3\n"); },
              refuses("lacks the column 'a'"));
}

TEST_F(Schemas, NameTheSeparatorThatStringsOfDigitsLack) {
  copy_fault_inputs();
  EXPECT_THAT([] { rows_in("digits-unseparated.txt"); }, refuses("no separator"));
  EXPECT_THAT([] { rows_of("s1 0120019\ns2 2210000\n", dropping("1")); }, refuses("no separator"));
  EXPECT_EQ(rows_of("01234,100\n02139,101\n").size(), 2);
}

// A table of which a training file and a later file are saved, each in a way of its own.
class RandomTable {
 public:
  explicit RandomTable(uint64_t seed) : stream_(seed, Purpose::test_data, 0, 0) {}

  // The file's text, and in `rows` what it holds.
  std::string save(bool later, Rows& rows) {
    const bool header = chance(4) != has_header_;
    const bool ids = later ? chance(4) != has_ids_ : has_ids_;
    const bool notes = has_notes_ && !(later && chance(3));
    const size_t first_id = later || chance(4) ? stream_.below(1000) : stream_.below(2);
    const std::string separator = std::array{",", ";", "\t"}[stream_.below(3)];
    const std::string end = std::array{"\n", "\r\n"}[stream_.below(2)];
    const bool quotes_all = chance(4);
    std::string text;
    const auto add_row = [&](std::vector<std::string> cells, const std::string& id,
                             const std::string& note) {
      if (notes) cells.insert(cells.begin() + ptrdiff_t(note_place_), note);
      if (ids) cells.insert(cells.begin(), id);
      for (std::string& cell : cells) {
        if (quotes_all || cell.find_first_of("\"\n" + separator) != std::string::npos)
          cell = '"' + replace_all(cell, "\"", "\"\"") + '"';
      }
      text += fmt::format("{}{}", fmt::join(cells, separator), end);
    };
    std::vector<std::string> cells(width_);
    for (size_t c = 0; c < width_; ++c) cells[c] = fmt::format("{}{}", name_stem_, c);
    if (header) add_row(cells, chance(2) ? "id" : "", "note");
    rows.assign((later ? 3 : 10) + stream_.below(50), std::vector<float>(width_));
    for (size_t r = 0; r < rows.size(); ++r) {
      for (size_t c = 0; c < width_; ++c) cells[c] = fmt::format("{}", rows[r][c] = draw_value());
      add_row(cells, std::to_string(first_id + r), kNotes[stream_.below(kNotes.size())]);
      if (chance(30)) text += "# checked up to here" + end;
    }
    is_plain = !ids && !notes && (header || kind_ != 1);
    return text;
  }

  std::string dropped() const { return has_notes_ ? std::to_string(note_place_ + 1) : ""; }

  bool is_plain = false;  // whether the latest file is one that must not be refused

 private:
  static constexpr std::array kNotes{
      "seen",         "#3 call back", "# of days", "one, two; three", "said \"no\"", "two\nlines",
      "0,1,1\n1,0,0", "5\" nail",     "it's",      "a\n\n# b"};

  bool chance(uint32_t one_in) { return stream_.below(one_in) == 0; }
  float draw_value() {
    if (kind_ == 0) return float(stream_.below(2));
    return kind_ == 1 ? float(1 + stream_.below(5)) : float(stream_.below(4000)) / 8 - 250.0625F;
  }

  Stream stream_;
  uint32_t kind_ = stream_.below(3);  // bits, answers from 1 to 5, or measurements
  size_t width_ = 2 + stream_.below(6);
  size_t note_place_ = stream_.below(uint32_t(width_) + 1);
  bool has_header_ = chance(2);
  bool has_ids_ = chance(2);
  bool has_notes_ = chance(2);
  const char* name_stem_ = std::array{"x", "q, part ", "size\nin cm "}[stream_.below(3)];
};

TEST_F(Schemas, ReadAnyTableExactlyOrRefuseItWithTheCause) {
  size_t read = 0;
  for (uint64_t seed = 0; seed < 4000; ++seed) {
    RandomTable table(seed);
    ReadOptions options = dropping(table.dropped());
    Schema schema;
    for (const bool later : {false, true}) {
      Rows rows;
      const std::string text = table.save(later, rows);
      try {
        ASSERT_EQ(rows_of(text, options), rows) << "seed " << seed << ", later " << later << '\n'
                                                << text;
      } catch (const InputError& error) {
        ASSERT_FALSE(table.is_plain && !later) << seed << ": " << error.what() << '\n' << text;
        // --drop-columns 1 takes ids that are not known for an index, and so leaves the notes in.
        if (!later && table.dropped() == "1" &&
            testing::Value(error.what(), HasSubstr("not a plain number")))
          break;
        ASSERT_THAT(error.what(),
                    testing::AnyOf(HasSubstr("--header yes"), HasSubstr("--index yes"),
                                   HasSubstr("a comment or a row")))
            << "seed " << seed << ", later " << later << '\n'
            << text;
        break;
      }
      ++read;
      if (!later) schema = read_data_file("data", options).schema;
      options.schema = &schema;
    }
  }
  EXPECT_GT(read, 5500);
}

}  // namespace
}  // namespace helmholtz
