package example;

import org.springframework.data.repository.CrudRepository;

public interface Notes extends CrudRepository<RedisApplication.Note, String> {}
