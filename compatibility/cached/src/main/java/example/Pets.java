package example;

import org.springframework.data.repository.CrudRepository;

public interface Pets extends CrudRepository<Pet, Long> {}
