#include "experiment/options.h"

#include <limits>

#include "core/limits.h"
#include "settings/values.h"

namespace helmholtz {
namespace {

constexpr uint64_t kMaxSeed = std::numeric_limits<int64_t>::max();

bool has_patches(const Settings& s) { return is_photographs(s.data.train); }
bool uses_bars(const Settings& s) {
  return s.data.train == kBars || s.data.valid == kBars || s.data.test == kBars;
}
bool uses_files(const Settings& s) {
  const auto is_file = [](const std::string& source) { return !source.empty() && source != kBars; };
  return s.data.train != kBars || is_file(s.data.valid) || is_file(s.data.test);
}
bool takes_bits(const Settings& s) { return s.data.input == Input::bits; }

Value white() {
  Value value = in_field(FIELD(data.white), or_auto(number(1e-30, 1e30)));
  return {"X|columns",
          [read = value.read](Settings& s, std::string_view text) {
            s.data.scales_each_column = lower_case(text) == "columns";
            read(s, s.data.scales_each_column ? "auto" : text);
          },
          [write = value.write](const Settings& s) {
            return s.data.scales_each_column ? "columns" : write(s);
          }};
}

std::vector<Option> data_options() {
  const Condition reals{"to a model of real numbers, as the energy model is", WHEN(!takes_bits(s))};
  const Condition bars{"to the bars generator", uses_bars};
  const Condition files{"to data from files", uses_files};
  const Condition grey{"with --binarize, unless --threshold is given",
                       WHEN(s.data.binarize > Binarize::threshold || s.data.threshold.is_auto())};
  const Condition patches{"to a folder of photographs", has_patches};
  const Condition cells{"to a Helmholtz machine on a file, without --binarize",
                        WHEN(codes_cells(s.data) && is_table(s.data.train))};
  const auto columns = [](auto field) {
    return in_field(field, or_word("none", plain_text("A[/...]")));
  };
  const auto optional_source = or_word("none", plain_text("SOURCE"));
  return {
      {"data",
       in_field(FIELD(data.train), plain_text("SOURCE")),
       "",
       "Training data: a file, FILE:NAME for an array inside one, a folder of photographs, or "
       "'bars'",
       {},
       Role::location},
      {"valid",
       in_field(FIELD(data.valid), optional_source),
       "none",
       "Validation data. With none, a file gives up some of its rows",
       {},
       Role::location},
      {"test",
       in_field(FIELD(data.test), optional_source),
       "none",
       "Test data, measured once at the end",
       {},
       Role::location},
      {"from",
       in_field(FIELD(data.from), or_word("none", plain_text("RUN"))),
       "none",
       "Starts from the parameters, columns and preparation of a run, or of each run of a study. "
       "Its other settings become the defaults",
       {},
       Role::location,
       "none"},
      {"holdout",
       in_field(FIELD(data.holdout), number(0, 0.9)),
       "0.1",
       "The share of rows that become the validation split; 0 trains on all",
       {"to a file without --valid", WHEN(gives_up_rows(s.data))},
       Role::result,
       "0.1"},
      {"data-seed", in_field(FIELD(data.seed), count(0, kMaxSeed)), "0",
       "Fixes the validation split, patches, one-time binarization and the draws of evaluations"},
      {"header", in_field(FIELD(data.layout.header), auto_yes_or_no()), "auto",
       "Whether a text file's first row names the columns", files, Role::layout, "auto"},
      {"index", in_field(FIELD(data.layout.index), auto_yes_or_no()), "auto",
       "Whether a file's first column only labels the rows", files, Role::layout, "auto"},
      {"drop-columns",
       in_field(FIELD(data.layout.drop_columns), or_word("none", plain_text("A[/...]"))), "none",
       "Columns to leave out: names, numbers from 1, ranges such as 3-5, or 'last'", files},
      {"image-shape",
       in_field(FIELD(data.image), or_word("auto", image_shape())),
       "auto",
       "How pictures lay out an example",
       {},
       Role::operational},
      {"binarize",
       in_field(FIELD(data.binarize), choice<Binarize>({"none", "threshold", "once", "afresh"})),
       "none",
       "How grey values become bits: by a threshold, sampled once, or sampled at every visit",
       {"to a model of bits on data from files", WHEN(takes_bits(s) && uses_files(s))}},
      {"threshold",
       in_field(FIELD(data.threshold), or_auto(number(-1e30, 1e30))),
       "auto",
       "Values above this become 1; auto takes half of white",
       {"with --binarize threshold", WHEN(s.data.binarize == Binarize::threshold)}},
      {"white", white(), "auto",
       "The grey value that stands for 1, or 'columns' for a scale for each; auto takes the "
       "largest in the training data, unless that would erase a column of a table",
       grey},
      {"categorical", columns(FIELD(data.kinds.categorical)), "none",
       "Columns to take for categories: as for --drop-columns, or 'all'", cells, Role::result,
       "none"},
      {"ordinal", columns(FIELD(data.kinds.ordinal)), "none",
       "Columns to take for ordered levels or counts", cells, Role::result, "none"},
      {"real", columns(FIELD(data.kinds.real)), "none", "Columns to take for measurements", cells,
       Role::result, "none"},
      {"missing-as-level", columns(FIELD(data.kinds.gap_is_level)), "none",
       "Categorical columns in which a gap is one more category", cells, Role::result, "none"},
      {"bins", in_field(FIELD(data.bins), or_word("auto", count(2, 256))), "auto",
       "Into how many ranges the model divides an ordinal or real column; auto goes by the table's "
       "size",
       cells, Role::result, "auto"},
      {"bars-size", in_field(FIELD(data.bars.size), count(2, 64)), "16", "Pixels along a side",
       bars},
      {"bar-probability", in_field(FIELD(data.bars.bar_probability), number(0, 1)), "0.25",
       "Of each bar of the chosen orientation", bars},
      {"noise-probability", in_field(FIELD(data.bars.noise_probability), number(0, 1)), "0.25",
       "Of noise turning a pixel on", bars},
      {"shuffle-pixels", in_field(FIELD(data.bars.shuffle_pixels), yes_or_no()), "no",
       "Rearranges the pixels in one fixed random order", bars},
      {"final-examples", in_field(FIELD(data.final_examples), count(1, kMaxRows)), "100000",
       "Images drawn for the final evaluation", bars},
      {"patch-size", in_field(FIELD(data.patch_size), count(2, 128)), "12",
       "Pixels along the side of a patch", patches},
      {"patches", in_field(FIELD(data.patches), count(1, kMaxRows)), "400000",
       "Training patches to draw; a fortieth as many are held out", patches},
      {"max-image-side", in_field(FIELD(data.max_image_side), or_word("none", count(8, 1'000'000))),
       "none", "Scales larger photographs down to this many pixels", patches},
      {"dimensions", in_field(FIELD(data.dimensions), or_auto(count(1, kMaxWidth))), "auto",
       "Kept by whitening; auto keeps 70% for patches, and all that vary for tables", reals},
      {"contrast",
       in_field(FIELD(data.contrast), number(0, 0.95)),
       {"0.5 for patches, 0 for tables", WHEN(has_patches(s) ? "0.5" : "0")},
       "Divides each whitened example by its RMS to this power",
       reals},
  };
}

// 'auto' leaves the widths to the data, but the lists of values by layer need to know the depth.
Value hidden_widths() {
  return {widths().syntax,
          [](Settings& s, std::string_view text) {
            s.model.hidden.assign(s.family->usual_depth(s), {});
            if (text == "auto") return;
            const std::vector<size_t> given = widths().read(text);
            s.model.hidden.assign(given.begin(), given.end());
          },
          WHEN(s.model.hidden.front().is_auto() ? "auto" : widths().write(s.model.widths()))};
}

size_t rated_layers(const Settings& s) { return s.model.depth() + s.family->rates_above_top; }

std::vector<Option> learning_options() {
  return {
      {"seed", in_field(FIELD(model.seed), count(0, kMaxSeed)), "1",
       "Fixes the first weights, the shuffles and every draw of training"},
      {"steps",
       in_field(FIELD(model.steps), or_auto(count(1, kMaxSteps))),
       "auto",
       "Steps per shard, over all stages",
       {},
       Role::extendable},
      {"batch", in_field(FIELD(model.batch), count(1, 1'000'000)), "100",
       "Examples per step and shard"},
      {"optimizer",
       in_field(FIELD(model.optimizer.kind),
                choice<Optimizer>({"sgd", "momentum", "adam", "natural"})),
       "adam", "'natural' is for the energy model"},
      {"rate", in_field(FIELD(model.optimizer.rate), schedule(), rated_layers), "0.01",
       "By layer and phase, as in '0.1/0.001 until 1e5 then 0.01'"},
      {"decay",
       in_field(FIELD(model.optimizer.decay),
                choice<Decay>({"none", "cosine", "linear", "second-half", "one-cycle"})),
       "cosine", "How the rate falls to zero. Only with 'none' can a run be extended"},
      {"momentum",
       in_field(FIELD(model.optimizer.momentum), number(0, 0.9999)),
       "0.9",
       "The decay of the gradient's running mean",
       {"to optimizers other than sgd", WHEN(s.model.optimizer.kind != Optimizer::sgd)}},
      {"weight-decay", in_field(FIELD(model.optimizer.weight_decay), number(0, 1e3)), "0",
       "Each step shrinks the weights by this times the rate"},
      {"lasso", in_field(FIELD(model.optimizer.lasso), or_auto(number(0, 1e3))), "0",
       "Each step moves the weights towards zero by this times the rate; auto is 100 over the "
       "training rows, and from 1,100 rows down 2 over their root"},
  };
}

Value edition() {
  Value value = in_field(FIELD(edition), choice<Edition>({"0.2", "0.3"}));
  value.read = [read = value.read](Settings& s, std::string_view text) {
    read(s, text);
    s.data.layout.guesses = s.edition == Edition::v0_2;
  };
  return value;
}

std::vector<Option> loop_options() {
  return {
      {"shards", in_field(FIELD(loop.shards), count(1, 1'000'000)), "1",
       "Parts of the data that train side by side. Ranks only carry them"},
      {"average-every",
       in_field(FIELD(loop.average_every), count(1, kMaxSteps)),
       {"1000 at batch 1, else 50", WHEN(s.model.batch == 1 ? "1000" : "50")},
       "Steps between averagings of the shards",
       {"with --shards of 2 or more", WHEN(s.loop.shards > 1)}},
      {"eval-every",
       in_field(FIELD(loop.eval_every), or_auto(count(0, kMaxSteps))),
       {"10000 at batch 1, else 1000", WHEN(std::to_string(usual_eval_period(s)))},
       "Steps between evaluations; 0 evaluates only at the end, and auto every 25 epochs if that "
       "is sooner than usual"},
      {"eval-examples",
       in_field(FIELD(loop.eval_examples), or_word("all", count(1, kMaxRows))),
       {"1000 of the generator's, else 2000",
        WHEN(validates_on_generator(s.data) ? "1000" : "2000")},
       "The most validation examples that an evaluation during training takes, or 'all'"},
      {"patience",
       in_field(FIELD(loop.patience), or_word("off", count(1, kMaxSteps))),
       "off",
       "Stops after this many evaluations without a gain",
       {"with --eval-every above 0 and a validation split",
        WHEN(s.loop.eval_every != Auto<uint64_t>(0) && has_validation(s.data))},
       Role::extendable},
      {"snapshot-every",
       in_field(FIELD(loop.snapshot_every), count(0, kMaxSteps)),
       "0",
       "Steps between copies of the parameters; 0 keeps none",
       {},
       Role::operational},
      {"checkpoint-every",
       in_field(FIELD(loop.checkpoint_every), or_auto(duration())),
       "auto",
       "Wall time between saves; auto is a minute, or more where saving is slow",
       {},
       Role::operational},
      {"max-time",
       in_field(FIELD(loop.max_time), or_word("none", duration())),
       "none",
       "Saves and leaves with status 75 after this wall time",
       {},
       Role::operational},
  };
}

Value family_by_name() {
  std::vector<std::string> names;
  for (const Family* family : families()) names.push_back(family->name);
  const Codec<size_t> places = choice<size_t>(names);
  return {places.syntax,
          [=](Settings& s, std::string_view text) {
            s.family = families()[places.read(text)];
            s.data.input = s.family->input;
          },
          WHEN(s.family->name)};
}

std::vector<Option> gather_options() {
  const OptionTable common{
      {Section::family,
       {{"defaults",
         edition(),
         "0.3",
         "The version whose defaults hold. A folder that has runs keeps theirs",
         {},
         Role::result,
         "0.2"},
        {"model", family_by_name(), families().front()->name.c_str(), "The family of models"}}},
      {Section::data, data_options()},
      {Section::layers, {{"hidden", hidden_widths(), "auto", "Layer widths from the data upward"}}},
      {Section::learning, learning_options()},
      {Section::running, loop_options()}};
  std::vector<Option> options;
  const auto add = [&](const OptionTable& table, const Family* family) {
    for (const auto& [section, rows] : table) {
      for (Option row : rows) {
        row.section = section;
        row.family = family;
        if (family != nullptr && !row.condition.holds) row.condition.words = "to " + family->title;
        options.push_back(std::move(row));
      }
    }
  };
  add(common, nullptr);
  for (const Family* family : families()) add(family->options, family);
  std::ranges::stable_sort(options, {}, &Option::section);
  return options;
}

std::vector<Option>& option_table() {
  static std::vector<Option> table = gather_options();
  return table;
}

}  // namespace

const std::vector<Option>& all_options() { return option_table(); }

void use_families(std::vector<const Family*> chosen) {
  families() = std::move(chosen);
  option_table() = gather_options();
}

std::vector<std::string> option_names() {
  std::vector<std::string> names;
  for (const Option& option : all_options()) names.push_back(option.name);
  return names;
}

const Option& find_option(std::string_view name) {
  const auto found = std::ranges::find(all_options(), name, &Option::name);
  if (found == all_options().end()) {
    refuse("there is no option '{}'{}", excerpt(name), suggestion(name, option_names()));
  }
  return *found;
}

}  // namespace helmholtz
