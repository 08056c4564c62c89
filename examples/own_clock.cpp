// A C++ host that owns the clock. It teaches a cell to forecast a wave, and reads its hidden state.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <thread>

#include <neurotick/neurotick.h>

namespace {

constexpr const char *model = R"(
version: 1
period: 1ms
inputs: {wave: {size: 1, min: -2, max: 2}}
nodes:
  core: {op: cfc, from: wave, units: 16}
  forecast: {op: rls, from: core, target: wave, horizon: 50ms}
outputs: {forecast: {from: forecast, min: -2, max: 2}}
)";

float wave_at(int tick) {
    return std::sin(0.02F * static_cast<float>(tick));
}

void run() {
    nt_error error;
    const std::unique_ptr<nt_engine, decltype(&nt_close)> owner(
        nt_open_text(model, "wave", nullptr, &error), nt_close);
    nt_engine *engine = owner.get();
    if (!engine)
        throw std::runtime_error(error.message);
    const auto check = [engine](nt_status status) {
        if (status != NT_OK)
            throw std::runtime_error(nt_last_error(engine));
    };
    const nt_port wave = nt_input(engine, "wave");
    const nt_port forecast = nt_output(engine, "forecast");
    const nt_port hidden = nt_tap(engine, "core");

    const std::chrono::nanoseconds period(nt_describe(engine)->period_ns);
    auto deadline = std::chrono::steady_clock::now();
    for (int tick = 0; tick < 1000; ++tick) {
        // Absolute deadlines do not drift. One that has passed is skipped, so there is no burst.
        while (deadline < std::chrono::steady_clock::now())
            deadline += period;
        std::this_thread::sleep_until(deadline);

        const float value = wave_at(tick);
        float ahead = 0;
        check(nt_write(engine, wave, &value, 1));
        check(nt_act(engine));
        check(nt_read(engine, forecast, &ahead, 1));
        // A robot's command would leave here, before the learning.
        check(nt_settle(engine));

        const auto *state = static_cast<const float *>(nt_view(engine, hidden));
        if (state && tick % 200 == 199)
            std::printf("tick %d: off by %.4f; unit 0 is at %.3f\n", tick,
                        std::fabs(ahead - wave_at(tick + 50)), state[0]);
    }
}

} // namespace

int main() {
    try {
        run();
    } catch (const std::exception &failure) {
        std::fprintf(stderr, "%s\n", failure.what());
        return 1;
    }
    return 0;
}
