// Writing to the counters. A shader that imports this has `counters`.
//import shared/counters

fn add_to_counter(counter: u32, value: u32) {
    if value == 0u || counter == NOWHERE {
        return;
    }
    if view.mode == MODE_MARKERS {
        atomicMax(&counters[counter], value);
    } else {
        atomicAdd(&counters[counter], value);
    }
}
