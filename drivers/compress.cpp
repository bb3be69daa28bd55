#include "analysis/codec/container.h"
#include "data/array_file.h"
#include "drivers/command.h"
#include "drivers/console.h"
#include "formats/checksum.h"
#include "formats/readers.h"
#include "models/family.h"
#include "store/trained_model.h"

namespace helmholtz {
namespace {

TrainedModel machine_of(const Arguments& arguments) {
  TrainedModel model = open_trained(arguments.subject, parameters_in(arguments));
  if (model.family().belief_net == nullptr)
    refuse("{} holds {}, and coding needs a Helmholtz machine", arguments.subject,
           model.family().title);
  return model;
}

// What other ways of coding the same rows would take, in bits.
struct Alternatives {
  size_t rows = 0;
  double free_energy = 0;
  double without_bits_back = 0;
  double gzip = 0;

  void add(const TrainedModel& model, const BitMatrix& block) {
    const Examples examples{.bits = block};
    const Figures figures = evaluate_now(model.fitted().plan_evaluation(examples, {block.rows()}));
    rows += block.rows();
    free_energy += double(block.rows()) * value_of(figures, "free_energy");
    without_bits_back += double(block.rows()) * value_of(figures, "energy");
    std::string packed;
    for (size_t r = 0; r < block.rows(); ++r)
      packed += bytes_of(block.view().row(r)).substr(0, divide_up(block.cols(), 8));
    gzip += 8 * double(gzipped_size(packed));
  }
};

int run_compress(const Arguments& arguments, const Team& /*world*/) {
  const Format format = format_in(arguments);
  const std::string source = arguments.required("data");
  const LaterSource later = later_source_in(arguments);
  const fs::path out = arguments.required("out");
  const TrainedModel model = machine_of(arguments);
  check_output(out, inputs_of(model, file_of(source)));
  BitsBackCoder coder(model.family().belief_net(model.fitted()));
  Alternatives others;
  replace_file(out, [&](const fs::path& temporary) {
    ContainerWriter writer(temporary, coder);
    const auto take = [&](const BitMatrix& block) {
      writer.add_block(block);
      others.add(model, block);
    };
    // Nothing is binarized or dropped, since that could not be undone.
    const Schema schema = Schema::of_kept(coder.width());
    ReadOptions options;
    options.schema = &schema;
    options.binary = true;
    options.take_block = take;
    options.block_rows = block_rows_for(coder.width());
    options.layout.header = later.header;
    options.layout.index = later.index;
    const DataFile last = in_context("compress takes exactly the model's columns, of 0 and 1",
                                     [&] { return read_data_file(source, options); });
    take(last.rows.bits);
    writer.finish(last.rows.image);
    note(last.account);
  });
  const auto rows = double(others.rows);
  const uint64_t bytes = fs::file_size(out);
  Table table;
  table.add_row({{"examples", others.rows},
                 {"file_bytes", bytes},
                 {"achieved_bits", 8 * double(bytes) / rows},
                 {"free_energy_bits", others.free_energy / rows},
                 {"without_bits_back_bits", others.without_bits_back / rows},
                 {"gzip_bits", others.gzip / rows},
                 {"achieved_bits_per_value", 8 * double(bytes) / rows / double(coder.width())},
                 {"model_bytes", model.parameters.packed().size() * sizeof(float)}});
  print(format_record(table, format));
  return kDone;
}

int run_decompress(const Arguments& arguments, const Team& /*world*/) {
  const fs::path in = arguments.required("in");
  const fs::path out = arguments.required("out");
  const TrainedModel model = machine_of(arguments);
  check_output(out, inputs_of(model, in));
  check_array_format(out);
  BitsBackCoder coder(model.family().belief_net(model.fitted()));
  ContainerReader reader(in, coder);
  const bool images = reader.image().height > 0;
  write_array(out,
              {"data", reader.rows(), coder.width(), true,
               images ? reader.image() : model.settings().data.image, images},
              [&] { return Examples{.bits = reader.next_block()}; });
  print(fmt::format("Wrote {} to {}\n", counted(reader.rows(), "row"), out.string()));
  return kDone;
}

}  // namespace

Command compress_command() {
  return {.name = "compress",
          .usage = "compress RUN --data FILE --out FILE",
          .purpose =
              "Codes binary data without loss, by getting bits back. It prints the bits an example "
              "that it achieved, "
              "beside the free energy, the cost with no bits back, and gzip's.",
          .examples = {"compress runs/table --data table.csv --out table.hmbb"},
          .flags = {{"data", "FILE", "Rows of 0 and 1"},
                    {"out", "FILE", "Any name"},
                    header_flag(),
                    index_flag(),
                    parameters_flag(),
                    format_flag()},
          .run = run_compress,
          .needs = "a run"};
}

Command decompress_command() {
  return {
      .name = "decompress",
      .usage = "decompress RUN --in FILE --out FILE",
      .purpose =
          "Restores compressed data, on any processor. It needs the parameters that compressed it.",
      .examples = {"decompress runs/table --in table.hmbb --out restored.csv"},
      .flags = {{"in", "FILE", "What compress wrote"},
                {"out", "FILE", "Ending in .npy, .csv, .h5 or .png"},
                parameters_flag()},
      .run = run_decompress,
      .needs = "a run"};
}

}  // namespace helmholtz
