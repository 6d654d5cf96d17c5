mod reads;
mod store;
