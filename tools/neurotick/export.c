/* `neurotick export`: writes an onnx node's graph, or a model's quantised weights as integers. */
#include "runtime/onnx/import/onnx.h"
#include "tools/neurotick/console.h"
#include "tools/neurotick/overwrite.h"
#include "tools/neurotick/services.h"

static nt_status write_file(nt_engine *engine, const export_request *asked) {
    return asked->node || nt_path_is_onnx(asked->output)
               ? nt_save_onnx(engine, asked->node, asked->output)
               : nt_save_integers(engine, asked->output);
}

int command_export(const request *r) {
    if (!r->exporting.output)
        return report_wrong_call("name the file to write, with --output", "export");
    nt_options options = request_engine_options(r);
    options.backend = "cpu";
    nt_engine *engine = open_model(r, NULL, &options);
    if (!engine)
        return EXIT_FAILED;
    if (!r->exporting.load && nt_describe(engine)->fresh_nodes)
        console_say("not in 'weights', so exported fresh: %s\n", nt_describe(engine)->fresh_nodes);
    nt_failure failure;
    int status = EXIT_DONE;
    if (!check_overwrite(r, &r->exporting.output, engine, &failure))
        status = report_failure(failure.message);
    else if ((r->exporting.load && nt_load(engine, r->exporting.load) != NT_OK) ||
             write_file(engine, &r->exporting) != NT_OK)
        status = report_failure(nt_last_error(engine));
    only_print_notices(engine);
    nt_close(engine);
    return status;
}
