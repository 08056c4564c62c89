/* Drives ONNX Runtime's C API. Every tensor is made beforehand, and none is copied in a tick. */
#include "tools/peers/ort_policy.h"

#include <onnxruntime_c_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_RANK 8

/* Ticks take turns with two bindings, so that one's new state is the other's old. */
#define TURNS 2

typedef struct ort_session {
    const OrtApi *api;
    OrtAllocator *allocator;
    OrtSession *graph;
    OrtRunOptions *run_options;
    OrtIoBinding *bindings[TURNS];
    size_t turn;
} ort_session;

typedef struct shape {
    size_t rank;
    int64_t sizes[MAX_RANK];
    const char *symbols[MAX_RANK];
} shape;

static void require(bool condition, const char *message) {
    if (condition)
        return;
    fprintf(stderr, "ONNX Runtime: %s\n", message);
    exit(1);
}

static void check(const ort_session *s, OrtStatus *status) {
    if (status)
        require(false, s->api->GetErrorMessage(status));
}

static shape input_shape(const ort_session *s, size_t input) {
    OrtTypeInfo *type = NULL;
    const OrtTensorTypeAndShapeInfo *tensor = NULL;
    ONNXTensorElementDataType element = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    shape found = {0};
    check(s, s->api->SessionGetInputTypeInfo(s->graph, input, &type));
    check(s, s->api->CastTypeInfoToTensorInfo(type, &tensor));
    require(tensor, "an input is not a tensor");
    check(s, s->api->GetTensorElementType(tensor, &element));
    require(element == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, "only f32 inputs are timed");
    check(s, s->api->GetDimensionsCount(tensor, &found.rank));
    require(found.rank <= MAX_RANK, "an input has too many axes");
    check(s, s->api->GetDimensions(tensor, found.sizes, found.rank));
    check(s, s->api->GetSymbolicDimensions(tensor, found.symbols, found.rank));
    for (size_t axis = 0; axis < found.rank; ++axis)
        found.sizes[axis] = found.sizes[axis] < 0 ? 1 : found.sizes[axis];
    return found;
}

/* The graph is opened a second time with its named sizes fixed, so that its shapes are folded. */
static size_t open_graph(ort_session *s, const char *path) {
    OrtEnv *environment = NULL;
    OrtSessionOptions *options = NULL;
    size_t input_count = 0;
    check(s, s->api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "peer", &environment));
    check(s, s->api->DisableTelemetryEvents(environment));
    check(s, s->api->CreateSessionOptions(&options));
    check(s, s->api->SetIntraOpNumThreads(options, 1));
    check(s, s->api->SetInterOpNumThreads(options, 1));
    check(s, s->api->SetSessionExecutionMode(options, ORT_SEQUENTIAL));
    check(s, s->api->SetSessionGraphOptimizationLevel(options, ORT_ENABLE_ALL));
    check(s, s->api->CreateSession(environment, path, options, &s->graph));
    check(s, s->api->SessionGetInputCount(s->graph, &input_count));
    require(input_count <= ORT_MAX_INPUTS, "the graph has too many inputs");
    for (size_t i = 0; i < input_count; ++i) {
        const shape found = input_shape(s, i);
        for (size_t axis = 0; axis < found.rank; ++axis) {
            if (found.symbols[axis][0])
                check(s, s->api->AddFreeDimensionOverrideByName(options, found.symbols[axis], 1));
        }
    }
    s->api->ReleaseSession(s->graph);
    check(s, s->api->CreateSession(environment, path, options, &s->graph));
    return input_count;
}

static float *values_of(const ort_session *s, OrtValue *tensor, size_t *size) {
    OrtTensorTypeAndShapeInfo *info = NULL;
    ONNXTensorElementDataType element = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    void *values = NULL;
    check(s, s->api->GetTensorTypeAndShape(tensor, &info));
    check(s, s->api->GetTensorElementType(info, &element));
    require(element == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, "only f32 outputs are timed");
    check(s, s->api->GetTensorShapeElementCount(info, size));
    s->api->ReleaseTensorTypeAndShapeInfo(info);
    check(s, s->api->GetTensorMutableData(tensor, &values));
    return values;
}

static OrtValue *zeros_for(const ort_session *s, size_t input) {
    const shape found = input_shape(s, input);
    OrtValue *tensor = NULL;
    size_t size = 0;
    check(s, s->api->CreateTensorAsOrtValue(s->allocator, found.sizes, found.rank,
                                            ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &tensor));
    float *values = values_of(s, tensor, &size);
    memset(values, 0, size * sizeof *values);
    return tensor;
}

static const char *output_name(const ort_session *s, size_t output) {
    char *name = NULL;
    check(s, s->api->SessionGetOutputName(s->graph, output, s->allocator, &name));
    return name;
}

static const char *find_feeder(const ort_session *s, const char *input) {
    const char *suffix = strrchr(input, '_');
    if (!suffix || strcmp(suffix, "_in") != 0)
        return NULL;
    const size_t stem = (size_t)(suffix - input);
    size_t count = 0;
    check(s, s->api->SessionGetOutputCount(s->graph, &count));
    for (size_t i = 1; i < count; ++i) {
        const char *name = output_name(s, i);
        if (strncmp(name, input, stem) == 0 && strcmp(name + stem, "_out") == 0)
            return name;
    }
    return NULL;
}

static OrtValue *bind_input(const ort_session *s, size_t index, ort_input *input) {
    char *name = NULL;
    check(s, s->api->SessionGetInputName(s->graph, index, s->allocator, &name));
    *input = (ort_input){.name = name, .fed_by = find_feeder(s, name)};
    OrtValue *first = zeros_for(s, index);
    OrtValue *tensors[TURNS] = {first, input->fed_by ? zeros_for(s, index) : first};
    input->values = values_of(s, first, &input->size);
    for (size_t turn = 0; turn < TURNS; ++turn) {
        check(s, s->api->BindInput(s->bindings[turn], name, tensors[turn]));
        if (input->fed_by)
            check(s, s->api->BindOutput(s->bindings[turn], input->fed_by, tensors[1 - turn]));
    }
    return first;
}

ort_policy ort_policy_open(const char *path) {
    ort_session *s = calloc(1, sizeof *s);
    require(s, "out of memory");
    s->api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    require(s->api, "the library is older than its header");
    check(s, s->api->GetAllocatorWithDefaultOptions(&s->allocator));
    check(s, s->api->CreateRunOptions(&s->run_options));
    ort_policy policy = {.version = OrtGetApiBase()->GetVersionString(),
                         .input_count = open_graph(s, path),
                         .session = s};
    for (size_t turn = 0; turn < TURNS; ++turn)
        check(s, s->api->CreateIoBinding(s->graph, &s->bindings[turn]));
    const char *names[ORT_MAX_INPUTS] = {0};
    const OrtValue *tensors[ORT_MAX_INPUTS] = {0};
    for (size_t i = 0; i < policy.input_count; ++i) {
        tensors[i] = bind_input(s, i, &policy.inputs[i]);
        names[i] = policy.inputs[i].name;
    }
    /* One run with no binding makes a tensor of the answer's shape, which all later ones fill. */
    const char *answer_name = output_name(s, 0);
    OrtValue *answer = NULL;
    check(s, s->api->Run(s->graph, s->run_options, names, tensors, policy.input_count, &answer_name,
                         1, &answer));
    for (size_t turn = 0; turn < TURNS; ++turn)
        check(s, s->api->BindOutput(s->bindings[turn], answer_name, answer));
    policy.answer = values_of(s, answer, &policy.answer_size);
    return policy;
}

void ort_policy_tick(ort_policy *policy) {
    ort_session *s = policy->session;
    check(s, s->api->RunWithBinding(s->graph, s->run_options, s->bindings[s->turn]));
    s->turn = (s->turn + 1) % TURNS;
}
